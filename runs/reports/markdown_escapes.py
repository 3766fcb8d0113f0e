"""Users' text as Markdown that a forge shows as it is, and does not act on."""

import re

from runs.reports.text import one_line, printable

# An underscore inside a word is only an underscore, and workloads are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
# GitLab also runs a comment's line that starts with a slash, as a "quick action".
_BLOCK_START = re.compile(r"^([0-9]+(?=[.)](?: |$))|(?=[-+/]|=+$))")
# Forges turn these into mentions, links to issues and emoji even when they are escaped.
_NOTIFYING = re.compile(r"(@(?=\w)|[#!](?=[0-9])|:(?=[\w+-]+:|//)|\bwww(?=\.))")
_WORD_JOINER = "&#8288;"


def escaped(text: str) -> str:
    """Its spaces are kept."""
    pieces = _NOTIFYING.split(printable(re.sub(r"\s", " ", text)))
    marked = "".join(piece + "\0" * (index % 2) for index, piece in enumerate(pieces))
    return _MARKUP.sub(r"\\\g<0>", marked).replace("\0", _WORD_JOINER)


def inline(text: str) -> str:
    return escaped(one_line(text))


def as_line(markup: str) -> str:
    """Escaped text that is to start a line."""
    return _BLOCK_START.sub(r"\1\\", markup)


def backticks(text: str, least: int) -> str:
    """Longer than any run of backticks in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def fenced(text: str, language: str = "") -> str:
    fence = backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"
