"""A comparison's notes, which are Markdown, as blocks of plain text.

Passed on as they are, they could hold HTML or mentions that a forge would act on.
"""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from runs.reports.blocks import Block, Bullets, Paragraph, Table, Verbatim

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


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
            yield Table(header, rows, len(header))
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
