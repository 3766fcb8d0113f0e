"""What a history is asked to show."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from rest_framework.exceptions import ValidationError

from runs.compare.spec import (
    NameField,
    NamesField,
    NumberField,
    OneOfField,
    StrictSerializer,
    TextsField,
    query_document,
)

TIME = "started_at"
MOST_SERIES = 1000


@dataclass(frozen=True, slots=True)
class HistorySpec:
    #: By default, as in a comparison.
    metric: str | None = None
    #: `started_at`, or a dimension such as `kernel`.
    over: str = TIME
    #: The dimensions that tell one series from another. None finds them.
    split: tuple[str, ...] | None = None
    filter: tuple[str, ...] = ()
    #: What one point in time stands for. `auto` is a build, as a watch finds them.
    per: Literal["auto", "day", "batch"] = "auto"
    #: A smaller step is not reported.
    margin: float = 0.02
    #: The most series to return, and how many to pass over first.
    limit: int = 50
    offset: int = 0


class HistorySpecSerializer(StrictSerializer):
    metric = NameField(required=False)
    over = NameField(required=False)
    split = NamesField(required=False)
    filter = TextsField(required=False)
    per = OneOfField("auto", "day", "batch")
    margin = NumberField(0, 0.99, "0.02 for 2%")
    limit = NumberField(1, MOST_SERIES, "50")
    offset = NumberField(0, 10**9, "50")

    def validate_offset(self, offset: float) -> int:
        return int(offset)

    def validate_limit(self, limit: float) -> int:
        return int(limit)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        over = attrs["over"] = attrs.get("over") or TIME
        if over in attrs.get("split", ()):
            raise ValidationError({"split": f"names '{over}', which is 'over' too."})
        return attrs


PARAMETERS = tuple(entry.name for entry in fields(HistorySpec))


def read_history_spec(query: Mapping[str, Any]) -> HistorySpec:
    """Raises a Refusal that names the parameter at fault. A bare `split=` asks for none."""
    document = query_document(query, ("metric", "over", "split", "filter"))
    return HistorySpec(**HistorySpecSerializer.read(document))
