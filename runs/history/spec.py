"""What a history is asked to show."""

from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import fields as dataclass_fields
from typing import Any, Literal

from runs.analysis import fields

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
    #: What one point in time stands for. `auto` is `day` from two weeks' worth of days.
    per: Literal["auto", "day", "batch"] = "auto"
    #: A smaller step is not reported.
    margin: float = 0.02
    #: The most series to return.
    limit: int = 50

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> "HistorySpec":
        """Raises a Refusal that names the parameter at fault. A bare `split=` asks for none."""
        lists = fields.query_lists(query)
        fields.refuse_unknown(lists, PARAMETERS)
        last = {key: values[-1] for key, values in lists.items() if values and values[-1].strip()}
        spec = cls(
            metric=fields.name("metric", lists.get("metric", ())),
            over=fields.name("over", lists.get("over", ())) or TIME,
            split=fields.names("split", lists["split"]) if "split" in lists else None,
            filter=fields.texts("filter", lists.get("filter", ()), fields.MAX_FILTERS),
            per=fields.choice("per", last.get("per", "auto"), ("auto", "day", "batch")),
            margin=fields.number("margin", last.get("margin", 0.02), 0, 0.99, "0.02 for 2%"),
            limit=int(fields.number("limit", last.get("limit", 50), 1, MOST_SERIES, "50")),
        )
        if spec.over in (spec.split or ()):
            raise fields.invalid("split", f"names '{spec.over}', which is 'over' too.")
        return spec


PARAMETERS = tuple(entry.name for entry in dataclass_fields(HistorySpec))
