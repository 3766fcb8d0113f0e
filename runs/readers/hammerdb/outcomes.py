"""What one execution of TPROC-C or TPROC-H measured."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, geometric_mean
from typing import Any

from runs.problems import Notice
from runs.readers.hammerdb.messages import Message, engine
from runs.readers.parsed import ParsedRun


@dataclass(slots=True)
class ExecutionOutcome:
    #: Whether the execution got as far as its result.
    is_complete: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    #: The same in every shape of output that carries this result. It is stored: never change it.
    result_key: str = ""
    #: Why the result itself shows that the execution failed.
    error: str = ""


_USERS = re.compile(r" users=\d+ ")


def read_transactions(messages: Sequence[Message], created_users: int) -> ExecutionOutcome:
    """TPROC-C, whose result the monitor (virtual user 1) reports."""
    outcome = ExecutionOutcome(facts={"workload": "tproc-c"})
    facts = outcome.facts
    if created_users > 1:
        facts["threads"] = str(created_users - 1)
    # A job's result leaves out the count of asynchronous sessions, so the key must too.
    users = facts.get("threads", "")
    procedure_errors = 0
    for message in messages:
        match message.kind, message.values:
            case "active_users", (count, active):
                # Version 2 does not say "Active", and counts the monitor.
                users = facts["threads"] = str(int(count) - (0 if active else 1))
            case "sessions", (clients, sessions):
                facts["threads"], facts["param.async_clients"], users = sessions, clients, ""
            case "rampup" | "duration", (minutes,):
                facts[f"param.{message.kind}_minutes"] = minutes
            case "warehouses", (count,):
                facts["param.warehouses"] = count
            case "procedure_error", _:
                procedure_errors += 1
            case "damaged", _:
                outcome.warnings.append(_DAMAGED)
            case "result", (nopm, tpm, name):
                rates = (float(rate.replace(",", "")) for rate in (nopm, tpm))
                add_result(outcome, engine(name), users, *rates)
    if procedure_errors:
        outcome.warnings.append(
            Notice(
                "procedure-errors",
                f"HammerDB reported {procedure_errors:,} failed transactions and went on. "
                "Run it with raiseerror set to true to see why they fail.",
                {"count": procedure_errors},
            )
        )
    return outcome


def add_result(outcome: ExecutionOutcome, db: str, users: str, nopm: float, tpm: float) -> None:
    outcome.facts["db"] = db
    outcome.result_key = f"tproc-c {db} users={users} nopm={nopm:.15g} tpm={tpm:.15g}"
    outcome.is_complete = nopm >= 0
    for name, value in (("nopm", nopm), ("tpm", tpm)):
        if value < 0:
            message = (
                f"HammerDB printed a negative {name.upper()}, which is left out. "
                "A counter on the server was reset or overflowed during the test."
            )
            outcome.warnings.append(Notice("meaningless-value", message, {"metric": name}))
        else:
            outcome.metrics[name] = value
    if nopm == 0:
        message = "No new order was entered during the test. Check that the users were working."
        outcome.warnings.append(Notice("zero-nopm", message))
        outcome.error = "The result is 0 NOPM."
    elif tpm == 0:
        message = (
            "TPM is 0 although orders were entered: the server's counter did not move, as when "
            "Oracle gives the same AWR snapshot twice. Compare this run by NOPM."
        )
        outcome.warnings.append(Notice("zero-tpm", message))


def with_known_users(runs: Sequence[ParsedRun]) -> list[ParsedRun]:
    """Lets a bare result line, as `grep` leaves it, match the one run that has its numbers."""
    keys: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        if (bare := _USERS.sub(" users= ", run.result_key)) != run.result_key:
            keys[bare].add(run.result_key)
    return [
        replace(run, result_key=min(same)) if len(same := keys[run.result_key]) == 1 else run
        for run in runs
    ]


_DAMAGED = Notice(
    "damaged-result",
    "The TEST RESULT line is cut off or altered, so its numbers are left out. "
    "Send the output as HammerDB wrote it.",
)


QUERY_COUNT = 22


@dataclass(slots=True)
class QuerySet:
    user: int
    number: int
    seconds: float
    queries: dict[int, float] = field(default_factory=dict)
    geomean: float | None = None
    #: How many queries the geometric mean covers: those that returned rows.
    covered: int = QUERY_COUNT


def read_queries(
    messages: Sequence[Message], created_users: int, planned_sets: int
) -> ExecutionOutcome:
    """TPROC-H. Each user times each of its query sets; HammerDB prints no total."""
    sets: dict[int, list[QuerySet]] = defaultdict(list)
    means: dict[int, list[tuple[int, float]]] = defaultdict(list)
    under_way: dict[int, dict[int, float]] = {}
    failing: set[int] = set()
    failed_queries: set[int] = set()
    users: dict[str, set[int]] = defaultdict(set)
    for message in messages:
        user = message.user
        users[message.kind].add(user)
        match message.kind, message.values:
            case "query_start", _:
                under_way.setdefault(user, {})
                failing.discard(user)
            case "query_error", _:
                failing.add(user)
            case "query", (number, _) if user in failing:
                # Unless told to stop at errors, HammerDB times a failure as if it were an answer.
                failed_queries.add(int(number))
            case "query", (number, seconds) if 1 <= int(number) <= QUERY_COUNT:
                under_way.setdefault(user, {})[int(number)] = float(seconds)
            case "query_set", (number, seconds):
                times = under_way.pop(user, {})
                sets[user].append(QuerySet(user, int(number), float(seconds), times))
            case "geomean", (count, seconds):
                means[user].append((int(count), float(seconds)))
    for user, own_sets in sets.items():
        # One mean too few is the last one, cut off. An excerpt may also begin with a stray one.
        if len(means[user]) <= len(own_sets):
            for query_set, (covered, geomean) in zip(own_sets, means[user], strict=False):
                query_set.covered, query_set.geomean = covered, geomean

    querying = set(sets) | set(under_way)
    refreshing = users["refresh"] - querying
    counts = {len(own_sets) for own_sets in sets.values()}
    have_ended = querying | users["running"] <= users["finished"]
    # Without closing lines, the output may have been cut between two sets.
    are_level = (
        len(counts) == 1
        and users["running"] <= querying | refreshing | users["finished"]
        and (min(counts) >= planned_sets or 0 in sets)
    )
    is_complete = bool(sets) and not under_way and (have_ended or are_level)
    completed = [query_set for user in sorted(sets) for query_set in sets[user]]
    outcome = summarise(completed, is_complete=is_complete)
    if 0 in sets:
        streams = sum(query_set.number == 1 for query_set in sets[0])
    else:
        streams = max([created_users, *querying, *users["running"]]) - len(refreshing)
    if streams > 0:
        outcome.facts["threads"] = str(streams)
    if failed_queries:
        listed = ", ".join(map(str, sorted(failed_queries)))
        text = (
            f"These queries failed and have no time: {listed}. The set's time is too short by "
            "that much. Run HammerDB with raise_query_error set to true to stop at the cause."
        )
        outcome.warnings.append(Notice("query-errors", text, {"queries": sorted(failed_queries)}))
    return outcome


def summarise(sets: Sequence[QuerySet], *, is_complete: bool) -> ExecutionOutcome:
    """Means over all users' sets. Those of an unfinished run would mislead, so it has none."""
    outcome = ExecutionOutcome(is_complete, facts={"workload": "tproc-h"})
    if sets:
        outcome.details["query_sets"] = [_as_json(query_set) for query_set in sets]
    if not is_complete:
        return outcome
    outcome.metrics["elapsed_s"] = _mean([query_set.seconds for query_set in sets])
    geomeans = [each.geomean for each in sets if each.geomean and each.geomean > 0]
    if len(geomeans) == len(sets):
        outcome.metrics["geomean_query_s"] = round(geometric_mean(geomeans), 5)
    times = {
        number: _mean([query_set.queries[number] for query_set in sets])
        for number in range(1, QUERY_COUNT + 1)
        if all(number in query_set.queries for query_set in sets)
    }
    if times:
        outcome.metrics |= {f"query_{number}_s": seconds for number, seconds in times.items()}
        outcome.details["queries"] = {str(number): seconds for number, seconds in times.items()}
    if (covered := min(query_set.covered for query_set in sets)) < QUERY_COUNT:
        message = (
            f"The geometric mean covers only the {covered} of {QUERY_COUNT} queries that returned "
            "rows. Compare it only with runs where the same queries did."
        )
        outcome.warnings.append(Notice("partial-geomean", message, {"queries": covered}))
    # Whole seconds alone would match other executions by chance.
    if exact := sorted(geomeans) or list(times.values()):
        figures = [*sorted(query_set.seconds for query_set in sets), *exact]
        outcome.result_key = " ".join(["tproc-h", *(f"{figure:.15g}" for figure in figures)])
    return outcome


def _mean(values: Sequence[float]) -> float:
    return round(fmean(values), 6)


def _as_json(query_set: QuerySet) -> dict[str, float]:
    document = {"set": query_set.number, "elapsed_s": query_set.seconds}
    if query_set.user:
        document["vuser"] = query_set.user
    if query_set.geomean is not None:
        document["geomean_query_s"] = query_set.geomean
    return document
