"""Bytes as people save them, turned into plain text."""

import codecs
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from runs.limits import Limits
from runs.problems import LimitExceeded

_BLOCK = 256 * 1024
#: The encodings that are read. Of those that fit a file, the one with the lowest number is taken.
#: Latin-1 stands for Windows-1252 with stray bytes, five of which that encoding does not define.
_ENCODINGS = {
    "utf_32": 0, "utf_16": 0, "utf_8": 1, "cp1252": 2, "latin_1": 2, "utf_16_le": 3, "utf_16_be": 3,
}  # fmt: skip
#: In charset-normalizer's measure, UTF-16 read a byte at a time scores about 4, for its NULs, and
#: text scores less. The default limit rejects terminal colours and tables of symbols.
_MOST_NOISE = 3.0
_NOT_ASCII = bytes(range(128, 256))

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
    """The codec for a file. Binary data gets Windows-1252, and is refused by the readers."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    # The library decodes strictly, and a file that was cut off may end in part of a character.
    data = data.removeprefix(codecs.BOM_UTF8)
    whole = data.rstrip(_NOT_ASCII) or data
    matches = from_bytes(
        whole + bytes(-len(whole) % 4),
        steps=1,
        chunk_size=min(len(whole), 64),  # Noise is judged on the start, less the padding.
        threshold=_MOST_NOISE,
        cp_isolation=list(_ENCODINGS),
        preemptive_behaviour=False,
    )
    fitting = (name for match in matches for name in match.could_be_from_charset)
    name = min(fitting, key=_ENCODINGS.__getitem__, default="cp1252")
    return name.replace("latin_1", "cp1252").replace("_", "-")


def decode(data: bytes) -> str:
    """The text, with every line ending as a line feed."""
    text = codecs.getincrementaldecoder(encoding_of(data))("replace").decode(data)
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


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
