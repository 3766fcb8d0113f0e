"""Bytes as people save them, turned into plain text."""

import codecs
import re
from collections.abc import Iterator

from runs.limits import Limits
from runs.problems import LimitExceeded

_BLOCK = 256 * 1024
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

# Every terminator is optional, so that an escape code cut off by the end of the file goes too.
_ESCAPE = re.compile(
    r"""\x1b(?:
        \[ [0-?]*+ [ -/]*+ [@-~]?      # colours and cursor movement
      | \] [^\x07\x1b\n]*+ \x07?       # a window title
      | [ -/]*+ [0-~]?                 # character sets and the rest
    )""",
    re.VERBOSE,
)
# Byte-order marks turn up inside files that were joined, and no-break spaces in web pages.
_REPLACEMENTS = (("\0", ""), ("\a", ""), ("\ufeff", ""), ("\u200b", ""), ("\xa0", " "))


def encoding_of(data: bytes) -> str:
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 > min(even, odd) * 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    # Incremental, because a file that was cut off may end in half a character.
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _BLOCK):
            decoder.decode(data[start : start + _BLOCK])
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes) -> str:
    """The text, with every line ending as a line feed."""
    text = codecs.getincrementaldecoder(encoding_of(data))("replace").decode(data)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def normalise(text: str, limits: Limits) -> str:
    """Decoded text without escape codes, NULs and trailing blanks. No line changes its number.

    What a cut-off file becomes, right-stripped, is a prefix of what the whole file becomes.
    """
    blocks: list[str] = []
    lines_before = 0
    for block in _blocks(text):
        for unwanted, replacement in _REPLACEMENTS:
            block = block.replace(unwanted, replacement)
        lines = _ESCAPE.sub("", block).split("\n")
        if len(block) > limits.line_length:
            for number, line in enumerate(lines, lines_before + 1):
                if len(line) > limits.line_length:
                    raise LimitExceeded(
                        "line_length", limits.line_length, f"The length of line {number}"
                    )
        lines_before += len(lines)
        blocks.append("\n".join(map(str.rstrip, lines)))
    normalised = "\n".join(blocks)
    return text if normalised == text else normalised


def lines_of(text: str) -> Iterator[str]:
    """What splitting at line feeds gives, without holding all the lines at once."""
    for block in _blocks(text):
        yield from block.split("\n")


def _blocks(text: str) -> Iterator[str]:
    """Stretches of whole lines, without the line feeds between them."""
    start = 0
    while (end := text.find("\n", start + _BLOCK)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]
