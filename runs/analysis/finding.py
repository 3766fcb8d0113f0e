"""The result in words, built from the figures and never stronger than they are."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement
from runs.analysis.differences import Differences
from runs.analysis.document import Explanation, Overall, Summary
from runs.analysis.results import Result
from runs.analysis.summaries import by_variant
from runs.dimensions import RECENCY
from runs.stats.arrays import Indices
from runs.stats.moderation import MIN_VARIANCES

#: With more variants than this, the finding names only the worst and the best.
NAMED_VARIANTS = 3
_UNTESTED = "so none of this is tested."


@dataclass(frozen=True, slots=True)
class Statement:
    """One variant in one metric."""

    summary: Summary
    speedup: float | None
    #: What was measured; what the tests say; what else could explain it.
    measured: str
    tested: str
    caveats: tuple[str, ...]
    is_provisional: bool


def statements_of(
    result: Result, differences: Differences, explanations: Sequence[Explanation]
) -> list[Statement]:
    explained = {tuple(one["variant"].values()): [one["finding"]] for one in explanations}
    order = np.argsort(result.variant, kind="stable")
    sizes = np.bincount(result.variant, minlength=len(result.layout.variants.values))
    statements = []
    for entry, cells in zip(
        by_variant(result), np.split(order, np.cumsum(sizes))[1:-1], strict=True
    ):
        found = result.verdicts[cells].tolist()
        verdicts = {verdict: found.count(verdict) for verdict in wording.VERDICTS}
        measured = _measured(result, entry, cells)
        tested = _tested(result, cells, verdicts)
        tested = " ".join(filter(None, (tested, _why_both_hold(result, entry, verdicts))))
        explanation = explained.get(tuple(entry["variant"].values()), [])
        caveats = (
            *explanation,
            *_caveats(result, differences, cells),
            *_about_noise(result, cells),
        )
        finding = " ".join(filter(None, (measured, tested, *caveats)))
        speedup = entry["geomean"]
        if speedup and not result.higher_is_better:
            speedup = 1 / speedup
        summary: Summary = {**entry, "verdicts": verdicts, "finding": finding}
        is_provisional = bool(result.test.is_provisional[cells].any())
        statements.append(Statement(summary, speedup, measured, tested, caveats, is_provisional))
    return statements


def finding_of(layout: Arrangement, by_metric: Sequence[Sequence[Statement]]) -> str:
    """The first metric in full, and the others in brief."""
    if len(layout.variants.values) == 1:
        return f"Only {layout.variant_name(0)} has runs, so there is nothing to compare."
    first, *others = by_metric
    chosen = list(range(len(first)))
    sentences = []
    if len(first) > NAMED_VARIANTS:
        speedups = {i: one.speedup for i, one in enumerate(first) if one.speedup is not None}
        ranked = sorted(speedups, key=speedups.__getitem__) or chosen
        chosen = list(dict.fromkeys((ranked[0], ranked[-1])))
        sentences.append(f"Of {len(first):,} variants, these lie furthest apart.")

    # What holds for several variants is said once, at the end.
    named = [first[index] for index in chosen]
    is_alike = len({one.tested for one in named}) == 1 and named[0].tested.endswith(_UNTESTED)
    for one in named:
        sentences += [one.measured, "" if is_alike else one.tested]
    sentences += [named[0].tested] if is_alike else []
    for caveat in dict.fromkeys(caveat for one in named for caveat in one.caveats):
        concerned = [one.summary["variant"] for one in named if caveat in one.caveats]
        if len(concerned) < len(named):
            names = "; ".join(map(wording.variant_name, concerned))
            caveat = f"For {names}: {caveat[0].lower()}{caveat[1:]}"
        sentences.append(caveat)
    for statements in others:
        sentences += [_in_brief(statements[index], len(first) > 1) for index in chosen]
    return " ".join(filter(None, sentences))


def doubts_of(statements: Sequence[Statement]) -> str:
    """What qualifies a finding about many variants together: the commonest caveats."""
    counted = Counter(caveat for one in statements for caveat in one.caveats)
    tested = {one.tested for one in statements if one.tested}
    sentences = [one for one in tested if len(tested) == 1 and one.endswith(_UNTESTED)]
    for caveat, count in counted.most_common(NAMED_VARIANTS):
        some = f"For {wording.count(count, 'variant')}: {caveat[0].lower()}{caveat[1:]}"
        sentences.append(caveat if count == len(statements) else some)
    return " ".join(sentences)


def _measured(result: Result, entry: Overall, cells: Indices) -> str:
    layout, metric = result.layout, result.metric.name
    variant, baseline = wording.variant_name(entry["variant"]), layout.variant_name(0)
    if layout.spec.against == "previous":
        reference = layout.reference[layout.variants.values.index(entry["variant"])]
        baseline = layout.variant_name(max(reference, 0))
    if not len(cells):
        return f"{variant} and {baseline} have no cell in common, so {metric} cannot be compared."
    if layout.spec.last:
        baseline = wording.last_builds(int(result.test.baseline.n[cells].max()), baseline)
    direction = result.test.direction[cells]
    lower, higher = int((direction < 0).sum()), int((direction > 0).sum())
    if not lower and not higher:
        return f"{variant} measured the same {metric} as {baseline}."
    geomean = entry["geomean"]
    is_lower = lower >= higher if geomean is None else geomean < 1
    way = "lower" if is_lower else "higher"
    hint = "" if result.higher_is_better else " (lower is better)"
    agreeing = lower if is_lower else higher
    only = "only " if agreeing < max(lower, higher) else ""
    tally = f"{way} in {only}{agreeing:,} of {wording.count(len(cells), 'cell')}"
    if geomean is None:
        return (
            f"{variant} measured {metric}{hint} {tally} against {baseline}; "
            "zero or negative values leave no overall ratio."
        )

    text = f"{variant} measured {wording.higher_or_lower(geomean)} {metric}{hint} than {baseline}"
    low, high = entry["ci_low"], entry["ci_high"]
    if len(cells) == 1:
        low, high = (None if np.isnan(end[cells[0]]) else end[cells[0]] for end in result.interval)
    bounds = wording.interval(low, high)
    bounds = bounds and f" ({wording.confidence(layout.spec.alpha)} interval {bounds})"
    if len(cells) == 1:
        return f"{text}{bounds}."
    extreme = cells[(np.nanargmin if is_lower else np.nanargmax)(result.ratio[cells])]
    return (
        f"{text} overall{bounds}: {tally}, {'lowest' if is_lower else 'highest'} at "
        f"{layout.place_name(result.place[extreme])} ({wording.change(result.ratio[extreme])})."
    )


def _tested(result: Result, cells: Indices, verdicts: Mapping[str, int]) -> str:
    if not len(cells):
        return ""
    test, spec = result.test, result.layout.spec
    if verdicts["untested"] == len(cells):
        runs = result.sides.runs.n
        if spec.last:
            return f"Too little history, {_UNTESTED}"
        if (runs[result.side[cells]] == 1).all() and (runs[result.baseline_side[cells]] == 1).all():
            return f"One run per cell, {_UNTESTED}"
        if test.has_repeats[cells].all():
            return f"The runs do not vary, {_UNTESTED}"
        return f"Too few {test.cell_samples}, {_UNTESTED}"
    phrases = {
        "worse": "worse beyond the noise",
        "better": "better beyond the noise",
        "equivalent": f"within the {100 * spec.margin:g}% margin",
        "inconclusive": "inconclusive",
        "untested": "untested",
    }
    found = [
        (verdicts[verdict], phrase) for verdict, phrase in phrases.items() if verdicts[verdict]
    ]
    if len(found) > 1:
        parts = [f"{cells:,} {'is' if cells == 1 else 'are'} {phrase}" for cells, phrase in found]
        return f"Of all {len(cells):,} cells, {wording.listing(parts)}."
    subject = "That is" if len(cells) == 1 else "Every cell is"
    doubt = ", with a change neither shown nor ruled out" if verdicts["inconclusive"] else ""
    return f"{subject} {found[0][1]}{doubt}."


def _why_both_hold(result: Result, entry: Overall, verdicts: Mapping[str, int]) -> str:
    """For an interval that excludes no change, beside verdicts that show none."""
    low, high = entry["ci_low"], entry["ci_high"]
    if low is None or high is None or low <= 1 <= high:
        return ""
    if verdicts["worse"] or verdicts["better"] or not verdicts["inconclusive"]:
        return ""
    if entry["cells"] == 1:
        return (
            "The interval is for this cell alone, while the verdict allows for "
            f"{wording.count(result.tested_count, 'cell')} having been tested."
        )
    return (
        "Both hold because the overall interval draws on all the cells together, "
        "while each cell alone has too few runs to show the change."
    )


def _about_noise(result: Result, cells: Indices) -> Iterator[str]:
    spec, test = result.layout.spec, result.test
    sources = set(result.noise_from[cells].tolist())
    grounds = [f"assuming a noise of {100 * (spec.noise or 0):g}%"] * ("stated" in sources)
    grounds += ["going by the noise in the project's history"] * ("history" in sources)
    ground = "".join(f", {one}" for one in grounds)
    if provisional := int(test.is_provisional[cells].sum()):
        subject = "This is" if provisional == len(cells) else "Some of this is"
        yield f"{subject} provisional{ground}: {wording.PROVISIONAL_NOTE}."
    elif grounds:
        yield f"The verdicts hold {' and '.join(grounds)}."
    if spec.test == "auto" and sources == {""}:
        yield wording.how_to_test(is_auto=True, has_last=bool(spec.last))


def _caveats(result: Result, differences: Differences, cells: Indices) -> tuple[str, ...]:
    sides = np.concatenate([result.side[cells], result.baseline_side[cells]])
    confounded, mixed = (
        [key for key, where in differences.unexpected(found).items() if where[sides].any()]
        for found in (differences.confounded, differences.mixed)
    )
    caveats = []
    if result.metric.name == "tpm" and differences.across_engines[sides].any():
        caveats.append("Engines and HammerDB releases count tpm differently: compare nopm instead.")
    if confounded:
        # `recency` only tells the newest build from earlier ones, and causes nothing.
        named = wording.listing(key for key in result.layout.spec.by if key != RECENCY)
        doubt = f"so the cause may not be {named}" if named else "which may be the cause"
        caveats.append(f"The sides also differ in {wording.listing(confounded, 4)}, {doubt}.")
    if mixed:
        caveats.append(f"Cells pool runs that differ in {wording.listing(mixed, 4)}.")
    if result.one_batch[cells].any():
        caveats.append("A side is a single batch, so a lucky boot or drift could explain this.")
    return tuple(caveats)


def _in_brief(statement: Statement, with_name: bool) -> str:
    summary = statement.summary
    if summary["geomean"] is None:
        return ""
    proven = [
        f"{verdict} beyond the noise in {summary['verdicts'][verdict]:,}"
        for verdict in ("worse", "better")
        if summary["verdicts"][verdict]
    ]
    evidence = f"{' and '.join(proven)} of {wording.count(summary['cells'], 'cell')}"
    evidence += ", provisionally" if statement.is_provisional else ""
    name = f" for {wording.variant_name(summary['variant'])}" if with_name else ""
    return (
        f"Meanwhile {summary['metric']} changed by {wording.change(summary['geomean'])}{name} "
        f"({evidence if proven else 'not shown to be more than noise'})."
    )


def _noise_sentences(results: Sequence[Result]) -> list[str]:
    noise = results[0].layout.spec.noise
    sources = np.concatenate([result.noise_from for result in results])
    paired = np.concatenate([result.test.is_paired for result in results]) & (sources == "runs")
    kinds = {
        "from the runs": (sources == "runs") & ~paired,
        "from the differences within pairs of runs": paired,
        "from history": sources == "history",
        f"from the stated {100 * (noise or 0):g}%": sources == "stated",
    }
    parts = [
        f"{kind} in {wording.count(int(cells.sum()), 'cell')}"
        for kind, cells in kinds.items()
        if cells.any()
    ]
    sentences = [
        f"The noise comes {wording.listing(parts)}; measured noise is shared across a metric's "
        f"cells where it has {MIN_VARIANCES} or more."
    ]
    if noise and "stated" not in sources:
        sentences.append("The stated noise is not used, since the runs show their own.")
    return sentences


def method_of(layout: Arrangement, results: Sequence[Result], differences: Differences) -> str:
    spec = layout.spec
    tested = np.concatenate([result.samples.by_batch for result in results])
    samples = "batch means" if tested.any() else "runs"
    if tested.any() and not tested.all():
        samples = "batch means where each side has several batches, else on runs"
    test = results[0].test
    described = test.description.format(samples=samples, pair_by=wording.listing(spec.pair_by))
    reference = f"the baseline, {layout.variant_name(0)}"
    if spec.against == "previous":
        reference = f"the previous {spec.by[0]}"
    sentences = [
        f"Ratios are the variant's {test.ratio_of} of {reference}.",
        f"{described}, with the false discovery rate held at {100 * spec.alpha:g}% over "
        f"{wording.count(results[0].tested_count, 'tested cell')}; "
        f"{wording.confidence(spec.alpha)} {test.interval_name} intervals; "
        f"equivalence within {100 * spec.margin:g}%.",
    ]
    if not results[0].tested_count:
        sentences[-1] = "No cell could be tested."
    elif spec.test == "auto":
        sentences += _noise_sentences(results)
    if spec.sequential:
        sentences.append(
            f"The runs were repeated until decided, so p is multiplied by {spec.penalty}, "
            "and intervals and equivalence are that much stricter."
        )
    if differences.across_pairs:
        sentences.append(
            f"Pairs differ from each other in {wording.listing(differences.across_pairs)}."
        )
    if spec.warmup_s is not None:
        sentences.append(f"Each run is the mean of its intervals after {spec.warmup_s:g} s.")
    return " ".join(sentences)
