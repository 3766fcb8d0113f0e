"""A comparison as Markdown for a pull request, in the dialect of GitHub and GitLab."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from runs.reports.blocks import (
    Block,
    Bullets,
    Environment,
    Paragraph,
    Subsection,
    Tabular,
    Verbatim,
)
from runs.reports.outline import Report
from runs.reports.text import indented, one_line

# An underscore inside a word is only an underscore, and workloads are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
# GitLab also runs a comment's line that starts with a slash, as a "quick action".
_BLOCK_START = re.compile(r"^([0-9]+(?=[.)](?: |$))|(?=[-+/]))")
# Forges turn these into mentions, links to issues and emoji even when they are escaped.
_NOTIFYING = re.compile(r"(@(?=\w)|[#!](?=[0-9])|:(?=[\w+-]+:|//)|\bwww(?=\.))")
_WORD_JOINER = "&#8288;"


def write(report: Report) -> str:
    parts: list[str] = []
    for index, section in enumerate(report.sections()):
        parts += _headed(section.heading, 3 if index else 2, section.blocks, section.is_detail)
    return "\n\n".join([*parts, f"<{report.url}>"]) + "\n"


def _headed(heading: str, level: int, blocks: Iterable[Block], is_folded: bool) -> list[str]:
    if is_folded:
        return [f"<details><summary>{escape(heading)}</summary>", *_blocks(blocks), "</details>"]
    return [f"{'#' * level} {_inline(heading)}"] * bool(heading) + list(_blocks(blocks))


def _inline(text: str) -> str:
    pieces = _NOTIFYING.split(one_line(text))
    marked = "".join(piece + "\0" * (index % 2) for index, piece in enumerate(pieces))
    return _MARKUP.sub(r"\\\g<0>", marked).replace("\0", _WORD_JOINER)


def _line(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\", _inline(text))


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph():
                yield _line(block.text)
            case Bullets():
                yield "\n".join(f"- {_line(str(item))}" for item in block.items)
            case Verbatim():
                # The fence is longer than any run of backticks inside it.
                text = indented(block, "")
                fence = "```" + "`" * max(map(len, re.findall("`+", text)), default=0)
                yield f"{fence}\n{text}\n{fence}"
            case Tabular():
                rules = ["--:" if is_figure else ":--" for is_figure in block.figure_columns]
                header, *rows = (
                    [_inline(str(item)) for item in row] for row in (block.header, *block.rows)
                )
                yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rules, *rows))
            case Environment():
                yield from _blocks([block.as_bullets()])
            case Subsection():
                yield from _headed(block.heading, 4, block.blocks, block.is_folded)
