"""A comparison as Markdown for a pull request, in the dialect of GitHub and GitLab."""

import re
from collections.abc import Iterable

from runs.analysis.document import Document
from runs.reports.blocks import Block, Bullets, Paragraph, Table, Verbatim
from runs.reports.outline import Cover, outline_of
from runs.reports.text import indented, one_line

# An underscore inside a word is only an underscore, and workloads are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
# GitLab also runs a comment's line that starts with a slash, as a "quick action".
_BLOCK_START = re.compile(r"^([0-9]+(?=[.)](?: |$))|(?=[-+/]))")
# Forges turn these into mentions, links to issues and emoji even when they are escaped.
_NOTIFYING = re.compile(r"(@(?=\w)|[#!](?=[0-9])|:(?=[\w+-]+:|//)|\bwww(?=\.))")
_WORD_JOINER = "&#8288;"


def as_markdown(document: Document, cover: Cover, *, brief: bool = False) -> str:
    parts = []
    for index, section in enumerate(outline_of(document, cover, brief=brief)):
        blocks = list(map(_block, section.blocks))
        if section.is_detail:
            parts += [f"<details><summary>{section.heading}</summary>", *blocks, "</details>"]
        else:
            parts += [f"{'###' if index else '##'} {_inline(section.heading)}", *blocks]
    return "\n\n".join([*parts, f"<{cover.url}>"]) + "\n"


def _inline(text: str) -> str:
    pieces = _NOTIFYING.split(one_line(text))
    marked = "".join(piece + "\0" * (index % 2) for index, piece in enumerate(pieces))
    return _MARKUP.sub(r"\\\g<0>", marked).replace("\0", _WORD_JOINER)


def _line(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\", _inline(text))


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _line(block.text)
    if isinstance(block, Bullets):
        return "\n".join(f"- {_line(item)}" for item in block.items)
    if isinstance(block, Verbatim):
        # The fence is longer than any run of backticks inside it.
        text = indented(block, "")
        fence = "```" + "`" * max(map(len, re.findall("`+", text)), default=0)
        return f"{fence}\n{text}\n{fence}"
    return _table(block)


def _table(table: Table) -> str:
    rules = [":--" if index < table.labels else "--:" for index in range(len(table.header))]
    header, *rows = (_row(map(_inline, cells)) for cells in (table.header, *table.rows))
    return "\n".join([header, _row(rules), *rows])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
