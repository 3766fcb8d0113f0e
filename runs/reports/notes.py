"""People's notes, which are Markdown: as HTML for a page, and as plain blocks for other reports.

Passed on as they are, they could hold HTML, or mentions that a forge would act on.
"""

from collections.abc import Iterator
from typing import Any

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from runs.reports.blocks import Block, Bullets, Paragraph, Tabular, Verbatim

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
# This preset escapes HTML, and the parser itself refuses javascript: and similar links.
_HTML_PARSER = MarkdownIt("js-default").disable("image")


def render_markdown(text: str) -> SafeString:
    """Tags that people type stay text, and pictures are not fetched."""
    tokens: list[Any] = _HTML_PARSER.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # Notes sit under the page's own headings.
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        for child in token.children or ():
            if child.type == "link_open":
                child.attrSet("rel", "nofollow noopener noreferrer")
    return mark_safe(_HTML_PARSER.renderer.render(tokens, _HTML_PARSER.options, {}))


def blocks_of(notes: str) -> list[Block]:
    return list(_blocks(SyntaxTreeNode(_PARSER.parse(notes))))


def _blocks(parent: SyntaxTreeNode) -> Iterator[Block]:
    for node in parent.children:
        if node.type in ("fence", "code_block"):
            yield Verbatim(node.content.splitlines())
        elif node.type in ("bullet_list", "ordered_list"):
            yield Bullets([_words(item) for item in node.children])
        elif node.type == "table":
            header, *rows = (
                [*map(_words, row.children)] for row in node.walk() if row.type == "tr"
            )
            yield Tabular(header, rows)
        elif node.type == "blockquote":
            yield from _blocks(node)
        elif words := _words(node):
            yield Paragraph(words)


def _words(node: SyntaxTreeNode) -> str:
    if not node.children:
        return " " if node.type.endswith("break") else node.content
    words = (" " if node.block and node.type != "inline" else "").join(map(_words, node.children))
    if node.type == "link" and node.attrs["href"] != words:
        return f"{words} ({node.attrs['href']})"
    return words
