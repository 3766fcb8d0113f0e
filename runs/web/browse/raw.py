"""The text that a run or an upload was read from."""

from dataclasses import dataclass
from itertools import islice

from django.conf import settings

from runs.ingest.delivery import Delivery
from runs.ingest.turns import turn_for
from runs.memory import Budget, decoded_size
from runs.models import Upload
from runs.problems import Refusal
from runs.readers.archives import Allowance, is_packed
from runs.readers.folders import files_in
from runs.readers.sqlite_file import is_sqlite
from runs.readers.tables import is_workbook
from runs.readers.text import decode, lines_of, normalise

#: A larger upload is unpacked only for someone who asks to see it.
SHOWN_AT_ONCE_BYTES = 2_000_000
_FIRST_LINES, _LAST_LINES, _LINE_LENGTH = 150, 250, 500


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The start of a text and its end, where a tool prints its summary."""

    text: str
    is_whole: bool


def text_of(upload: Upload, path: str = "", lines: list[int] | None = None) -> str:
    """The file, or the one at `path` inside it, from and to these lines. Empty if it is no text."""
    data = upload.parts.select_related("blob").get(name="file").blob.content
    with turn_for(Delivery(data)):
        try:
            text = _text(data, path)
        except Refusal:
            return ""
        if lines:
            return "\n".join(islice(lines_of(text), lines[0] - 1, lines[1]))
        return text.rstrip()


def _text(data: bytes, path: str) -> str:
    memory = Budget(settings.LIMITS, len(data))
    if is_packed(data) and not is_workbook(data):
        files = files_in(data, Allowance(settings.LIMITS, memory))
        data = next((file.data for file in files if file.path == path), b"")
    if is_workbook(data) or is_sqlite(data):
        return ""
    memory.check(4 * decoded_size(data))
    return normalise(decode(data), settings.LIMITS)


def excerpt_of(text: str) -> Excerpt | None:
    rest = lines_of(text)
    lines = list(islice(rest, _FIRST_LINES))
    if (left_out := text.count("\n") + 1 - _FIRST_LINES - _LAST_LINES) > 1:
        lines += [f"… {left_out:,} lines are not shown …", *islice(rest, left_out, None)]
    else:
        lines += rest
    shown = "\n".join(
        line if len(line) <= _LINE_LENGTH else f"{line[:_LINE_LENGTH]}…" for line in lines
    )
    return Excerpt(shown, shown == text) if text else None
