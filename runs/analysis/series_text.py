"""The steps and trends of ordered variants, in words."""

from runs.analysis import wording
from runs.analysis.document import Document, Step, Trend, Values, place_keys

#: From so many variants, a report is about the series and not about each variant.
MANY_VARIANTS = 5
NAMED_STEPS = 4
SHAPES = {
    "cliff": "a cliff",
    "jump": "a jump",
    "spike": "a spike",
    "gradual-decline": "a gradual decline",
    "gradual-rise": "a gradual rise",
    "flat": "no change beyond the margin",
    "uneven": "an uneven course",
}
GRADUAL = ("gradual-decline", "gradual-rise")
#: Where an abrupt step is named, an ordinary one is not, unless it is at least this share of it.
_WORTH_NAMING = 0.5


def has_many_variants(document: Document) -> bool:
    return len(document["variants"]) >= MANY_VARIANTS


def is_series(document: Document) -> bool:
    """Whether its answer is the steps between its variants."""
    is_stepwise = document["spec"]["against"] == "previous"
    return bool(document["steps"]) and (is_stepwise or has_many_variants(document))


def largest_steps(document: Document, metric: str = "", most: int = NAMED_STEPS) -> list[Step]:
    """Largest first, in one metric; by default the first."""
    metric = metric or document["metrics"][0]["name"]
    ranked = [one for one in document["steps"] if one["metric"] == metric and one["rank"]]
    ranked.sort(key=lambda one: one["rank"] or 0)
    if not ranked or not ranked[0]["shape"]:
        return ranked[:most]
    least = _WORTH_NAMING * abs(ranked[0]["ratio"] - 1)
    return [one for one in ranked if one["shape"] or abs(one["ratio"] - 1) >= least][:most]


def trends_of(document: Document, metric: str = "") -> list[Trend]:
    """That of all the cells comes first."""
    metric = metric or document["metrics"][0]["name"]
    return [one for one in document["trends"] if one["metric"] == metric]


def level(variant: Values) -> str:
    """An ordered variant without its dimension's name: `3.12.58`."""
    return next(iter(variant.values())) or wording.NO_VALUE


def varying_keys(document: Document) -> list[str]:
    """The keys that tell cells apart; all of them if there is one cell."""
    places, keys = (*document["rows"], *document["columns"]), place_keys(document)
    return [k for k in keys if len({one[k] for one in places if k in one}) > 1] or keys


def place_of(document: Document, step: Step) -> str:
    return wording.place_name(step["row"] | step["column"], varying_keys(document))


def proof_of(step: Step) -> str:
    """`14 worse and 1 better of 18 cells`, or why there is no such count."""
    proven = [f"{step[one]:,} {one}" for one in ("worse", "better") if step[one]]
    if not proven:
        return "untested" if step["verdict"] == "untested" else "none proven"
    text = f"{' and '.join(proven)} of {wording.count(step['cells'], 'cell')}"
    return text + ", provisionally" * step["is_provisional"]


def series_finding(document: Document) -> str:
    """The largest steps and each group's course, in the first metric."""
    metric, steps = document["metrics"][0]["name"], []
    for step in largest_steps(document):
        place, shape = place_of(document, step), SHAPES[step["shape"] or "uneven"]
        size = wording.change(step["ratio"])
        size = f"{shape} of {size}" if step["shape"] else size
        steps.append(
            f"from {level(step['previous'])} to {level(step['variant'])}, "
            f"{size}{place and f' at {place}'} ({proof_of(step)})"
        )
    text = f"No step between neighbours shows a change in {metric} beyond the margin."
    if steps:
        subject = f"steps in {metric} are" if len(steps) > 1 else f"step in {metric} is"
        text = f"The largest {subject}: {'; '.join(steps)}."
    if (trends := trends_of(document)) and (whole := trends[0])["shape"]:
        text += (
            f" From {level(whole['first'])} to {level(whole['last'])} the geometric mean changed "
            f"by {wording.change(whole['ratio'])}, with {SHAPES[whole['shape'] or 'uneven']}."
        )
    return text
