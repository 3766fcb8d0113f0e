"""A comparison in one sentence that can be quoted. It chooses among the document's figures and
computes none, so a permalink that was stored without one gets it when it is loaded."""

from collections.abc import Iterable, Iterator, Sequence

from runs.analysis import wording
from runs.analysis.document import Document, Step, Summary, reference_name
from runs.analysis.names import dimension_title, metric_noun
from runs.analysis.series_text import (
    SHAPES,
    is_gradual,
    is_series,
    largest_steps,
    last_summary,
    level,
    place_of,
    trends_of,
)

LONGEST = 140
#: Warnings that change what the sentence means, each with the words that say so.
_DOUBTS = {
    "confounded": "other things differ too",
    "mixed": "cells pool unlike runs",
    "one-batch": "one batch a side",
}
_CLAIMS = ("worse", "better", "untested")


def headline_of(document: Document) -> str:
    """The fullest wording that fits. What weakens the claim is never what is left out."""
    metric = document["metrics"][0]["name"]
    cells = [cell for cell in document["cells"] if cell["metric"] == metric]
    flags = {flag for cell in cells for flag in cell["flags"]}
    untested = sum(cell["verdict"] == "untested" for cell in cells)
    doubts = ["untested" if untested == len(cells) else "partly untested"] * bool(untested)
    doubts += [text for flag, text in _DOUBTS.items() if flag in flags][:1]
    start = "Provisional: " * ("provisional" in flags)
    end = f" ({'; '.join(doubts)})." if doubts else "."
    room = LONGEST - len(start) - len(end)
    wordings = [" ".join(text.split()) for text in _wordings(document, metric_noun(metric))]
    fitting = next((text for text in wordings if len(text) <= room), wordings[-1][: room - 1] + "…")
    return start + fitting + end


def ranked_summaries(document: Document, metric: str = "") -> list[Summary]:
    """Worst first, in one metric; by default the first. Those with no overall ratio come last."""
    entry = next(one for one in document["metrics"] if one["name"] == metric or not metric)
    sign = 1 if entry["direction"] == "higher" else -1
    own = [one for one in document["summaries"] if one["metric"] == entry["name"]]
    return sorted(own, key=lambda one: (one["geomean"] is None, sign * (one["geomean"] or 0)))


def _wordings(document: Document, noun: str) -> Iterable[str]:
    """Longest first."""
    if len(document["variants"]) == 1:
        return _of_one_variant(document, noun)
    if is_series(document):
        return _of_series(document, noun)
    compared = [one for one in ranked_summaries(document) if one["cells"]]
    if not compared:
        return [f"The variants have no cell in common, so {noun} cannot be compared"]
    measured = [one for one in compared if one["geomean"] is not None]
    if not measured:
        return [f"Zero or negative values leave no overall change in {noun}{_proof(compared)}"]
    if len(measured) == 1:
        return _of_two_variants(document, measured[0], noun)
    return _of_several(document, measured, noun)


def _of_one_variant(document: Document, noun: str) -> Iterator[str]:
    metric, curves = document["metrics"][0], document["concurrency"]["scaling"]
    if curves := [one for one in curves if one["metric"] == metric["name"]]:
        top = max(curves, key=lambda one: one["peak"])
        figure = f"{wording.number(top['peak'])} {metric['unit'] or metric['name']}"
        threads = wording.place_name({"threads": top["peak_threads"]})
        verb, rest = ("reaches", ", the most tried") if top["still_rising"] else ("peaks at", "")
        if len(curves) > 1:
            yield f"{wording.place_name(top['row'])} {verb} {figure} with {threads}{rest}"
        yield f"Measured {noun} {verb} {figure} with {threads}{rest}"
        return
    yield f"Only {document['variants'][0]['name']} has runs, so there is nothing to compare"
    yield "Only one variant has runs, so there is nothing to compare"


def _of_two_variants(document: Document, summary: Summary, noun: str) -> Iterator[str]:
    ratio, by = summary["geomean"] or 1, document["spec"]["by"]
    proof = _proof([summary], document["spec"]["margin"])
    overall = " overall" * (summary["cells"] > 1)
    size = f"the same {noun}{overall} as"
    if ratio != 1:
        size = f"{wording.higher_or_lower(ratio)} {noun}{overall} than"
    baseline = reference_name(document)
    if builds := document["baseline_builds"]:
        baseline = wording.last_builds(len(builds), baseline)
    variant = wording.variant_name(summary["variant"], by)
    yield f"{variant} measured {size} {baseline}{proof}"
    yield f"{variant} measured {size} the baseline{proof}"
    yield f"The variant measured {size} the baseline{proof}"
    yield f"Measured {wording.change(ratio)}{overall} against the baseline{proof}"


def _of_several(document: Document, ranked: Sequence[Summary], noun: str) -> Iterator[str]:
    by, proof = document["spec"]["by"], _proof(ranked, document["spec"]["margin"])
    ends = (ranked[0], ranked[-1])
    sizes = [wording.change(one["geomean"]) for one in ends]
    baseline = document["variants"][0]["variant"]
    changed = [[key for key in by if one["variant"][key] != baseline[key]] for one in ends]
    names = list(map(wording.variant_name, (one["variant"] for one in ends), changed))
    span = f"{sizes[0]} with {names[0]} to {sizes[1]} with {names[1]}"
    yield f"Against {reference_name(document)}, {noun} measured from {span}{proof}"
    yield f"Measured {noun} ranges from {span}{proof}"
    yield f"The worst of {len(ranked):,} variants, {names[0]}, measured {sizes[0]} in {noun}{proof}"
    yield f"Measured {noun} ranges from {sizes[0]} to {sizes[1]} of the baseline's{proof}"
    yield f"Measured {sizes[0]} to {sizes[1]} against the baseline{proof}"


def _proof(summaries: Sequence[Summary], margin: float = 0) -> str:
    """What the tests say of these cells, as the end of a sentence."""
    tally = {name: sum(one["verdicts"][name] for one in summaries) for name in wording.VERDICTS}
    cells = sum(tally.values())
    proven = [name for name in ("worse", "better") if tally[name]]
    if tally["untested"] == cells:
        return ""
    if proven and cells == 1:
        return ", beyond the noise"
    if proven:
        first, *second = proven
        rest = "".join(f" and {tally[name]:,} {name}" for name in second)
        verb = "is" if tally[first] == 1 else "are"
        return f"; {tally[first]:,} of {cells:,} cells {verb} {first}{rest}"
    if tally["equivalent"] == cells and margin:
        return f"; {'that' if cells == 1 else 'every cell'} is within {100 * margin:g}%"
    return "; that could be noise" if cells == 1 else "; no cell is shown to have changed"


def _of_series(document: Document, noun: str) -> Iterator[str]:
    steps, key = largest_steps(document), dimension_title(document["spec"]["by"][0])
    whole = next(iter(trends_of(document)), None)
    if whole and is_gradual(whole):
        span = f"{wording.change(whole['ratio'])} from {level(whole['first'])} "
        span += f"to {level(whole['last'])}"
        course = (
            f"Measured {noun} {'falls' if (whole['ratio'] or 1) < 1 else 'rises'} gradually, {span}"
        )
        if besides := whole.get("besides"):
            course = f"Measured {noun} moves {span} with {SHAPES[besides]}"
        summaries = ranked_summaries(document)
        if not any(one["verdicts"][name] for one in summaries for name in _CLAIMS):
            course += ", which could be noise"
        if abrupt := next((one for one in steps if one["shape"]), None):
            step = f"{SHAPES[abrupt['shape'] or 'uneven']} of {wording.change(abrupt['ratio'])}"
            step += f" at {level(abrupt['variant'])}"
            if place := place_of(document, abrupt):
                yield f"{course}; {place} has {step}"
            yield f"{course}; one cell has {step}"
        yield course
    elif not steps:
        count = f"{len(document['order']):,} variants"
        yield f"Across {count}, no step in {noun} is shown to exceed the margin"
    if not steps:
        return
    most = f"Measured {noun} changes most at {key} {level(steps[0]['variant'])} ({_size(steps[0])})"
    for end in dict.fromkeys((_ending(document), "")):
        for named in range(len(steps), 0, -1):
            others = wording.listing(level(one["variant"]) for one in steps[1:named])
            yield f"{most}{others and f', next at {others}'}{end}"
    yield f"The largest step measured is {_size(steps[0])}"


def _ending(document: Document) -> str:
    """Where the steps leave the cells, as the end of a sentence."""
    last = last_summary(document)
    proven = [one for one in ("worse", "better") if last and last["verdicts"][one]]
    if not (last and proven and last["cells"] > 1):
        return ""
    tally, (first, *second) = last["verdicts"], proven
    rest = "".join(f", {tally[name]:,} {name}" for name in second)
    verb = "ends" if tally[first] == 1 else "end"
    return f"; {tally[first]:,} of {last['cells']:,} cells {verb} {first}{rest}"


def _size(step: Step) -> str:
    limit = "up to " if step["ratio"] > 1 else "down to "
    return limit * (step["cells"] > 1) + wording.change(step["ratio"])
