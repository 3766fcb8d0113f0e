"""Rows of cells from text whose columns are set apart by spaces."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from runs.readers.tables import names
from runs.readers.tables.barred import RULE
from runs.readers.tables.choices import Choices
from runs.readers.tables.layout import HEAD_ROWS, is_series, is_units_row
from runs.readers.tables.names import heading_of, is_recognised
from runs.readers.tables.table import (
    CellRows,
    is_missing,
    is_number,
    is_unit,
    is_whole,
    tidy,
)

Splitter = Callable[[str], list[str]]

_WORD = re.compile(r'"[^"]*"|\S+')
_GAP = re.compile(r"\s{2,}|\t")
_PROSE = re.compile(r"(?<!\S)(by|for|the|is|are|was|were|and|at|we|to|a|an|it)(?= \S)|[a-z][.:!]$")
_VERSION = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}")
_SAMPLE_ROWS = 30
_MOST_WORDS = 60
_LONGEST_NAME = 5


def aligned_grid(lines: Sequence[str], choices: Choices, is_trial: bool = False) -> CellRows | None:
    numbered = [
        (number, line.expandtabs().rstrip())
        for number, line in enumerate(lines, 1)
        if line.strip() and not RULE.fullmatch(line)
    ]
    texts = [text for _, text in numbered]
    start = _header_line(numbered, choices)
    if start is None:
        return None
    header_text = re.sub(r"^(\s*)#(?= ?[A-Za-z])", r"\1 ", texts[start])
    below = texts[start + 1 : start + 1 + _SAMPLE_ROWS]
    usual = next(filter(None, map(_count_numbers, below)), 1)

    def is_row(line: str) -> bool:
        count = _count_numbers(line)
        return count >= usual or (2 * count >= usual and not _PROSE.search(line))

    sample = [line for line in below if is_row(line) and not _is_sentence(line)]
    fits = [
        (sum(len(split(line)) == len(header) for line in sample), header, split)
        for header, split in _readings(header_text, sample, choices)
    ]
    fit, header, split = max(fits, key=lambda reading: reading[0])
    if not fit and not is_trial:
        header, split = _phrases(header_text), _phrases
    rows = [[tidy(text)] for text in texts[:start]] + [header]
    for (previous, _), (number, text) in pairwise(numbered[start:]):
        if text.split() == texts[start].split():
            rows.append(header)
            continue
        cells = split(text)
        fits_header = len(cells) == len(header)
        if _is_sentence(text) or not (is_row(text) or (fits_header and _count_numbers(text))):
            is_kept = fits_header and _may_be_row(cells, is_adjacent=number == previous + 1)
            cells = cells if is_kept else [tidy(text)]
        rows.append(cells)
    return CellRows(rows, [number for number, _ in numbered], " ")


def _may_be_row(cells: list[str], is_adjacent: bool) -> bool:
    """A line with no number, yet of the table's shape: units, or a row whose result is a word."""
    return is_units_row(cells) or (is_adjacent and not _PROSE.search(" ".join(cells)))


def _is_sentence(line: str) -> bool:
    return len(_PROSE.findall(line)) > 1


def _count_numbers(line: str) -> int:
    return sum(is_number(word) or is_missing(word) for word in _words(line))


def _header_line(numbered: Sequence[tuple[int, str]], choices: Choices) -> int | None:
    """The first line that names columns and has numbers under it."""
    if choices.header_row:
        return next((i for i, (n, _) in enumerate(numbered) if n == choices.header_row), None)
    texts = [text for _, text in numbered[: HEAD_ROWS + 2]]
    fallback = None
    for index, text in enumerate(texts[:-1]):
        words = _words(text)
        following = texts[index + 1 : index + 3]
        if len(following) > 1 and is_units_row(_words(following[0])):
            following.pop(0)
        if len(words) < 2 or not _count_numbers(following[0]) or _is_sentence(following[0]):
            continue
        if _is_sentence(text) or (_PROSE.search(text) and not _GAP.search(text.strip())):
            continue
        known = sum(is_recognised(word, choices.declared) for word in words)
        below = _words(following[0])
        if is_series(below) and len(below) > len(words) + 1 and not is_series(words):
            continue
        if is_series(words) or (known and 4 * known >= len(words) and not _is_all_data(words)):
            return index
        if fallback is None and not any(map(is_number, words)) and len(words) == len(below):
            fallback = index
    return fallback


def _is_all_data(words: list[str]) -> bool:
    return 2 * sum(map(is_number, words)) >= len(words) and not any(
        re.fullmatch(names.THREAD_WORDS, word.lower()) for word in words
    )


def _readings(
    header: str, sample: Sequence[str], choices: Choices
) -> Iterator[tuple[list[str], Splitter]]:
    """Ways to part the header and the rows, the most trustworthy first."""
    if len(wide_gaps := _by_gaps(header)) > 1:
        if not any(_has_two_numbers(cell) for line in sample for cell in _by_gaps(line)):
            yield wide_gaps, _by_gaps
        if by_position := _by_position(header, sample):
            yield by_position(header), by_position
    phrases = _phrases(header)
    if is_series(_words(header)):
        phrases = _labelled(header)
    splits: list[Splitter] = [_phrases, _labelled]
    if any(map(is_number, phrases)):
        splits.append(_versioned)
    firsts = {split: split(sample[0]) for split in splits if sample}
    yield phrases, _phrases
    for split, first in firsts.items():
        yield phrases, split
        yield wide_gaps, split
        yield _merged(phrases, len(first), choices), split
    for split, first in firsts.items():
        if len(first) == len(phrases) + 1 and _is_label_free(phrases, first):
            is_leading = not (is_number(phrases[0]) and is_number(first[0]))
            yield (["", *phrases] if is_leading else [*phrases, ""]), split


def _is_label_free(header: list[str], row: list[str]) -> bool:
    """Whether the row's extra cell is a label or a row number with nothing above it."""
    if len(row) < 2:
        return False
    if all(map(is_number, header)):
        return not is_number(row[0]) or not is_number(row[-1])
    if names.usual_name(header[0]) in ("threads", "repetition"):
        return not is_number(row[0]) and all(map(is_number, row[1:]))
    if is_whole(row[0]):
        return not is_number(row[1])
    return all(map(is_number, row[1:])) and not names.is_dimension(header[0])


def _has_two_numbers(cell: str) -> bool:
    return not is_number(cell) and sum(map(is_number, _phrases(cell))) > 1


def _words(line: str) -> list[str]:
    return [tidy(word.strip('"')) for word in _WORD.findall(line)]


def _by_gaps(line: str) -> list[str]:
    return [tidy(cell) for cell in _GAP.split(line.strip())]


def _phrases(line: str) -> list[str]:
    """Words, with a unit or a bracket kept beside what it belongs to."""
    cells: list[str] = []
    for word in _words(line):
        last = cells[-1] if cells else ""
        if last and (
            word.startswith(("(", "±"))
            or last.endswith("±")
            or last.count("(") > last.count(")")
            or (is_unit(word) and last[-1].isdigit() and is_number(last))
        ):
            cells[-1] = f"{last} {word}"
        else:
            cells.append(word)
    return cells


def _labelled(line: str) -> list[str]:
    """Numbers, with all the words before or after them as one label: `120 240 old kernel`."""
    cells: list[str] = []
    was_text = False
    for phrase in _phrases(line):
        is_text = not (is_number(phrase) or is_missing(phrase))
        if is_text and was_text:
            cells[-1] += f" {phrase}"
        else:
            cells.append(phrase)
        was_text = is_text
    return cells


def _versioned(line: str) -> list[str]:
    """The same, where the label ends in a version: `MySQL 5.7 120 240`."""
    cells = _labelled(line)
    if len(cells) > 2 and not is_number(cells[0]) and _VERSION.fullmatch(cells[1]):
        cells[:2] = [f"{cells[0]} {cells[1]}"]
    return cells


def _merged(words: list[str], width: int, choices: Choices) -> list[str]:
    """The header with names of several words joined, if one way to `width` cells is the best."""

    @cache
    def ways(start: int, count: int) -> list[tuple[int, tuple[str, ...]]]:
        if start == len(words) or not count:
            return [(0, ())] if start == len(words) and not count else []
        found = []
        for end in range(start + 1, min(start + _LONGEST_NAME, len(words)) + 1):
            name = " ".join(words[start:end])
            if (merit := _merit(name, choices)) or end == start + 1:
                found += [(merit + m, (name, *rest)) for m, rest in ways(end, count - 1)]
        return sorted(found, reverse=True)[:2]

    best = ways(0, width) if width < len(words) <= _MOST_WORDS else []
    is_clear = len(best) == 1 or (len(best) == 2 and best[0][0] > best[1][0])
    return list(best[0][1]) if is_clear else words


def _merit(name: str, choices: Choices) -> int:
    heading = heading_of(name, choices.declared)
    if (heading.metric or heading.values) and not heading.rest:
        # In `TPS avg latency`, it is the latency that needs the word.
        return 1 if heading.metric == "latency" else 2
    is_alias = names.usual_name(name) != names.key_of(name)
    return 2 if is_alias or names.is_known_dimension(names.key_of(name)) else 0


def _by_position(header: str, sample: Sequence[str]) -> Splitter | None:
    """Cut where every line has a space, which also finds the cells that are blank."""
    occupied = {
        place for line in (header, *sample) for place, char in enumerate(line) if not char.isspace()
    }
    starts = sorted(place for place in occupied if place - 1 not in occupied)
    cuts = [0]
    for start, end in pairwise([*starts[1:], len(header) + 1]):
        has_name = header[start:end].strip()
        if has_name and any(line[start:end].strip() for line in sample):
            cuts.append(start)
    if len(cuts) < len(_by_gaps(header)):
        return None

    def split(line: str) -> list[str]:
        # A line that strays from the sample is parted at the last space before each cut.
        places = [0] + [line.ljust(cut + 1).rfind(" ", 0, cut + 1) + 1 for cut in cuts[1:]]
        return [tidy(line[start:end]) for start, end in pairwise([*places, len(line)])]

    return None if any(_has_two_numbers(c) for line in sample for c in split(line)) else split
