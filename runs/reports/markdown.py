"""A comparison as Markdown for a pull request, in the dialect of GitHub and GitLab."""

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
from runs.reports.markdown_escapes import as_line, fenced, inline
from runs.reports.markdown_notes import rewritten
from runs.reports.outline import Report
from runs.reports.text import indented


def write(report: Report) -> str:
    parts: list[str] = []
    for index, section in enumerate(report.sections()):
        parts += _headed(section.heading, 3 if index else 2, section.blocks, section.is_detail)
    return "\n\n".join([*parts, f"<{report.url}>"]) + "\n"


def _headed(heading: str, level: int, blocks: Iterable[Block], is_folded: bool) -> list[str]:
    if is_folded:
        return [f"<details><summary>{escape(heading)}</summary>", *_blocks(blocks), "</details>"]
    return [f"{'#' * level} {inline(heading)}"] * bool(heading) + list(_blocks(blocks))


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph():
                yield as_line(inline(block.text))
            case Bullets():
                yield "\n".join(f"- {as_line(inline(str(item)))}" for item in block.items)
            case Verbatim(is_markdown=True):
                yield rewritten("\n".join(block.lines))
            case Verbatim():
                yield fenced(indented(block, ""))
            case Tabular():
                rules = ["--:" if is_figure else ":--" for is_figure in block.figure_columns]
                header, *rows = (
                    [inline(str(item)) for item in row] for row in (block.header, *block.rows)
                )
                yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rules, *rows))
            case Environment():
                yield from _blocks([block.as_bullets()])
            case Subsection():
                yield from _headed(block.heading, 4, block.blocks, block.is_folded)
