"""`gate`: pass or fail a build by comparing it with a baseline."""

from __future__ import annotations

import argparse
import re
from decimal import Decimal
from typing import Any, Sequence

from benchdash_agent import config, values
from benchdash_agent.gate.last_builds import advice, judge_against_last
from benchdash_agent.gate.queries import GateQueries, missing_runs
from benchdash_agent.gate.rule import Document, Finding, Outcome, decide, judge, percent
from benchdash_agent.messages import AgentError, counted, printable, show, warn
from benchdash_agent.server import ServerError

_TITLES = {
    Outcome.FAIL: "Regressions",
    Outcome.CANNOT_JUDGE: "Not judged",
    Outcome.PASS: "Notes, which do not count against it",
}
_MOST_FINDINGS = 12


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "gate",
        help="pass or fail a build, for CI",
        description="Compare runs with a baseline, and print the grid and its link. Exits with 1 "
        "for a regression, 2 if it cannot judge, and 0 otherwise.",
        epilog="example: %(prog)s --by build --baseline A --filter build=A,B\n"
        "or: %(prog)s --by branch --baseline main --last 10 --filter branch=main,pr-7",
    )
    many: dict[str, Any] = {"action": "append", "default": []}
    add = parser.add_argument
    add("--by", **many, required=True, metavar="KEY", help="the dimension that names a build")
    add("--baseline", **many, required=True, metavar="VALUE", help="the build to compare with")
    add("--filter", **many, metavar="K=V", help="which runs, as in build=A,B; repeatable")
    add("--margin", default="0.02", help="the loss to tolerate: 0.02 (the default) or 2%%")
    add("--last", metavar="N", help="judge against the baseline's last N builds, as in 10")
    add("--strict", action="store_true", help="pass only what is shown to be within the margin")
    add("--timeout", default="300", metavar="SECONDS", help="wait for the server this long [300]")
    add = parser.add_argument_group("the comparison").add_argument
    add("--metric", **many, metavar="NAME", help="what to judge, as in qps,latency_p95_ms")
    add("--rows", **many, metavar="KEYS", help="the grid's rows, in place of the default")
    add("--columns", **many, metavar="KEYS", help="the grid's columns, in place of threads")
    add("--alpha", default="0.05", help="the false discovery rate [0.05]")
    add("--test", choices=("auto", "welch", "paired"), help="auto finds more in few runs [welch]")
    add("--over", metavar="KEY", help="what orders the builds for --last [started_at]")
    add("--noise", metavar="SHARE", help="the noise to assume of a single run, as in 1.5%%")
    add("--pair-by", **many, metavar="KEYS", help="what paired runs share, such as host")
    add("--sample", choices=("auto", "run"), help="with run, batches are never averaged")
    config.add_options(parser)
    parser.set_defaults(handler=gate)


def gate(options: argparse.Namespace) -> int:
    settings, spec = config.load(options), _spec(options)
    if not (settings.url and settings.project):
        raise AgentError(settings.missing())
    queries = GateQueries(settings, values.count(options.timeout, "--timeout"))
    document = queries.compare(spec)
    rule = judge_against_last if "last" in spec else judge
    findings = [
        *missing_runs(spec, document, queries, settings),
        *rule(document, strict=options.strict),
    ]
    try:
        grid = queries.grid(document)
    except ServerError as error:
        warn(f"The grid cannot be shown. {error}")
        grid = f"{document['url']}\n"
    show(printable(f"{grid}\n{_verdict(document, findings, options.strict)}\n").encode())
    return decide(findings)


def _spec(options: argparse.Namespace) -> dict[str, Any]:
    by = _names(options.by)
    return {
        "by": by,
        "baseline": _baseline(options.baseline, by),
        "filter": options.filter,
        "margin": _share(options.margin, "--margin"),
        "alpha": _share(options.alpha, "--alpha"),
        "metric": _names(options.metric) or None,
        "rows": _names(options.rows) if options.rows else None,
        "columns": _names(options.columns) if options.columns else None,
        "test": options.test,
        "pair_by": _names(options.pair_by) or None,
        "sample": options.sample,
        **_newer_fields(options),
    }


def _newer_fields(options: argparse.Namespace) -> dict[str, Any]:
    """Only those that were given, since a 0.1.0 server refuses their very names."""
    fields: dict[str, Any] = {}
    if options.last is not None:
        fields["last"] = values.count(options.last, "--last")
    if options.noise is not None:
        fields["noise"] = _share(options.noise, "--noise")
    if fields and (options.test not in (None, "auto") or options.pair_by):
        raise AgentError("--last and --noise use the auto test. Leave out --test and --pair-by.")
    if options.over is not None:
        if "last" not in fields or not options.over.strip():
            raise AgentError("--over names what orders builds, as in: --last 10 --over build")
        fields["over"] = options.over
    return fields


def _names(lists: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(",".join(lists).lower().replace(",", " ").split()))


def _baseline(given: Sequence[str], by: Sequence[str]) -> dict[str, str]:
    """Nothing is left to a default, which an unset variable in a script would fall back on."""
    baseline = {}
    for text in given:
        key, equals, value = text.partition("=")
        if len(by) == 1 and not (equals and key.lower() == by[0]):
            key, value = by[0], text
        baseline[key.lower()] = value.strip()
    if baseline.keys() != set(by) or len(given) != len(by) or not all(baseline.values()):
        example = " ".join(f"--baseline {key}=VALUE" for key in by) or "--by build --baseline A"
        raise AgentError(f"Give the baseline one value for each key of --by, as in: {example}")
    return baseline


def _share(text: str, option: str) -> float:
    if match := re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)(%?)", text.strip()):
        share = Decimal(match[1]) / (100 if match[2] else 1)
        if share < 1:
            return float(share)
    raise AgentError(f"{option}: write '{text}' as a share below 1, such as 0.02 or 2%.")


def _verdict(document: Document, findings: Sequence[Finding], strict: bool) -> str:
    lines = []
    for outcome, title in _TITLES.items():
        if messages := [finding.message for finding in findings if finding.outcome == outcome]:
            if len(messages) > _MOST_FINDINGS + 1:
                messages[_MOST_FINDINGS:] = [f"And {len(messages) - _MOST_FINDINGS:,} more."]
            lines += [f"{title}:", *(f"* {' '.join(text.splitlines())}" for text in messages), ""]
    margin, baseline = percent(document["spec"]["margin"]), document["variants"][0]["name"]
    if document["spec"].get("last"):
        baseline = f"the last {counted(len(document['baseline_builds']), 'build')} of {baseline}"
    if document["spec"].get("test") == "auto":
        lines += advice(document)
    cells = counted(len(document["cells"]), "cell")
    passed = "each is shown to have lost no" if strict else "none is shown to have lost"
    conclusions = {
        Outcome.PASS: f"PASS: {cells} against {baseline}; {passed} more than {margin}.",
        Outcome.FAIL: f"FAIL: a regression from {baseline}, at a margin of {margin}.",
        Outcome.CANNOT_JUDGE: f"CANNOT JUDGE against {baseline}, at a margin of {margin}.",
    }
    return "\n".join([*lines, conclusions[decide(findings)]])
