"""People's notes, which are Markdown without HTML or pictures."""

from typing import Any

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# This preset escapes HTML, and the parser itself refuses javascript: and similar links.
_PARSER = MarkdownIt("js-default").disable("image")


def render_markdown(text: str) -> SafeString:
    """Tags that people type stay text, and pictures are not fetched."""
    tokens: list[Any] = _PARSER.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # Notes sit under the page's own headings.
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        for child in token.children or ():
            if child.type == "link_open":
                child.attrSet("rel", "nofollow noopener noreferrer")
    return mark_safe(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def tree_of(notes: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_PARSER.parse(notes))
