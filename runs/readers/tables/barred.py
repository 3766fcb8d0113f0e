"""Tables whose cells are parted by bars: Markdown, Jira and the output of SQL shells."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from runs.readers.tables.table import CellRows, tidy, tidy_markdown

#: A line that is only drawn: Markdown's `|---|:-:|`, a shell's `+---+`, `----- -----`.
RULE = re.compile(r"(?=.*(?:[-=_─━═]{3}|:-|-:|\|-+\|))[-=_+|:\s─-╿]*")

_BAR = re.compile(r"(?<!\\)\|")
_HEADING = re.compile(r"(#{1,6}) +(.+)")
_UNDERLINES = {"=": "# ", "-": "## "}


def barred_rows(text_lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells. In Markdown, a line outside the tables is one cell."""
    lines = list(map(str.strip, text_lines))
    rules = {index for index, line in enumerate(lines) if RULE.fullmatch(line)}
    # Markdown's header is the line above its rule, which gives the number of columns.
    widths = {
        index - 1: lines[index].strip("|").count("|") + 1
        for index in rules
        if index and "|" in lines[index] and "+" not in lines[index] and "|" in lines[index - 1]
    }
    first = min(widths, default=0)
    while first and "|" in lines[first - 1]:
        first -= 1
    is_from_shell = not widths and any("+" in lines[index] for index in rules)
    is_framed, width = None, 0
    for index, line in enumerate(lines):
        if index in rules:
            is_framed = is_framed if "|" in line else None
            continue
        # Jira and Confluence double the bars of a header.
        cells = _BAR.split(line.replace("||", "|") if re.match(r"\|\|.*\|\|$", line) else line)
        if index in widths:
            is_framed, width = None, widths[index]
        elif widths and cells[0] and (index < first or "|" not in lines[index - 1]):
            fits = len(cells) - (not cells[-1]) == width and not (is_framed and cells[-1])
            cells = cells if fits or (len(cells) == width and not cells[-1]) else [line]
            if len(cells) == 1 and index + 1 in rules and line[0] != "#":
                cells = [_UNDERLINES.get(lines[index + 1][0], "") + line]
        if len(cells) > 1 and is_framed is None:
            is_framed = not cells[0] and not cells[-1]
        if len(cells) > 1 and is_framed:
            cells = cells[0 if cells[0] else 1 : None if cells[-1] else -1]
        for end in (0, -1):
            if width and not is_framed and len(cells) > width and not cells[end]:
                del cells[end]
        clean = tidy_markdown if widths or (is_framed and not is_from_shell) else tidy
        yield index + 1, [cell.strip('"') or cell for cell in map(clean, cells)]


def with_parent_headings(grid: CellRows, numbers: Sequence[int], sections: list[str]) -> list[str]:
    """The rows' sections, with the headings above them if one name stands under several."""
    above: dict[int, str] = {}
    paths, path = {}, list[str]()
    for number, row in zip(grid.numbers, grid.rows, strict=True):
        if len(row) == 1 and (heading := _HEADING.fullmatch(row[0])):
            level = len(heading[1])
            above = {at: name for at, name in above.items() if at < level}
            above[level] = heading[2].strip("#*-: ")
            path = list(above.values())
        paths[number] = path
    places = [
        (*paths[number], section) if paths[number][-1:] != [section] else (*paths[number],)
        for number, section in zip(numbers, sections, strict=True)
    ]
    by_name = defaultdict(set)
    for place in places:
        by_name[place[-1]].add(place)
    if all(len(same) == 1 for same in by_name.values()):
        return sections
    levels = enumerate(zip(*set(places), strict=False))
    shared = next((level for level, names in levels if len(set(names)) > 1), 0)
    return [" / ".join(filter(None, place[shared:])) for place in places]
