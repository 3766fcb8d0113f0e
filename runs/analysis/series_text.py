"""The steps and trends of ordered variants, in words."""

from runs.analysis import wording
from runs.analysis.document import Document, Step, Summary, Trend, Values, place_keys
from runs.analysis.names import metric_noun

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
#: Among tested steps, one of this size is named beside any other.
_ALWAYS_NAMED = 0.1
#: An untested step is broad if its cells' mean change is at least this share of the largest.
_BROAD = 0.25


def has_many_variants(document: Document) -> bool:
    return len(document["variants"]) >= MANY_VARIANTS


def is_series(document: Document) -> bool:
    """Whether its answer is the steps between its variants."""
    if not document["steps"]:
        return False
    if document["spec"]["against"] == "previous" or has_many_variants(document):
        return True
    # Of three variants' two steps, neither can be said to stand out.
    return len(document["order"]) > 3 and any(one["shape"] for one in largest_steps(document))


def largest_steps(document: Document, metric: str = "", most: int = NAMED_STEPS) -> list[Step]:
    """Largest first, in one metric; by default the first."""
    metric = metric or document["metrics"][0]["name"]
    ranked = [one for one in document["steps"] if one["metric"] == metric and one["rank"]]
    ranked.sort(key=lambda one: one["rank"] or 0)
    if not ranked or not ranked[0]["shape"]:
        return ranked[:most]
    least = _WORTH_NAMING * abs(ranked[0]["ratio"] - 1)
    if ranked[0]["verdict"] != "untested":
        least = min(least, _ALWAYS_NAMED)
    return [one for one in ranked if one["shape"] or abs(one["ratio"] - 1) >= least][:most]


def is_broad(step: Step) -> bool:
    """Whether it shows in more than the one cell: by their verdicts, or else by their mean."""
    if step["verdict"] != "untested":
        return step["worse"] + step["better"] > 1
    return step["cells"] > 1 and abs((step["geomean"] or 1) - 1) >= _BROAD * abs(step["ratio"] - 1)


def trends_of(document: Document, metric: str = "") -> list[Trend]:
    """That of all the cells comes first."""
    metric = metric or document["metrics"][0]["name"]
    return [one for one in document["trends"] if one["metric"] == metric]


def course_of(trend: Trend) -> str:
    """`a gradual decline and a cliff`; empty where too few variants have all its cells."""
    return " and ".join(SHAPES[one] for one in (trend.get("besides"), trend["shape"]) if one)


def is_gradual(trend: Trend) -> bool:
    return trend["shape"] in GRADUAL or bool(trend.get("besides"))


def last_summary(document: Document) -> Summary | None:
    """The newest variant against the baseline, in the first metric."""
    if document["spec"]["against"] != "baseline":
        return None
    newest = document["variants"][document["order"][-1]]["variant"]
    wanted = (document["metrics"][0]["name"], newest)
    found = (one for one in document["summaries"] if (one["metric"], one["variant"]) == wanted)
    return next(found, None)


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
    metric, steps = metric_noun(document["metrics"][0]["name"]), []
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
            f"by {wording.change(whole['ratio'])}, with {course_of(whole)}."
        )
    if last := last_summary(document):
        tally = last["verdicts"]
        if proven := [f"{tally[one]:,} {one}" for one in ("worse", "better") if tally[one]]:
            text += (
                f" Of {wording.count(last['cells'], 'cell')}, {level(last['variant'])} ends with "
                f"{' and '.join(proven)} than {level(document['variants'][0]['variant'])}."
            )
    return text
