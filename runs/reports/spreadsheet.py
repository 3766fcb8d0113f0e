"""People's text in a CSV file, which a spreadsheet must show and never run."""

import re
from collections.abc import Container

# Apostrophes that were already there count too, so that a reader can always strip exactly one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# Where the decimal mark is a comma, spreadsheets split at semicolons.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def text_field(text: str) -> str:
    if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def dimension_header(key: str, taken: Container[str]) -> str:
    """A label may be called `n` or `mean`, like one of the file's own columns."""
    return f"label:{key}" if key in taken else key
