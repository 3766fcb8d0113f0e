"""A delivery turned into drafts. Nothing here writes to the database."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from runs.ingest.captures import Captured, Captures
from runs.ingest.delivery import Delivery
from runs.ingest.drafts import Draft, split_fields
from runs.ingest.execution import Execution, read_execution
from runs.ingest.output import read_output
from runs.jsontext import storable
from runs.limits import Limits
from runs.models import Project, Upload
from runs.problems import LimitExceeded, Notice
from runs.readers.parsed import ParsedRun, Reading

_NOTHING = Captured()


@dataclass(frozen=True, slots=True)
class Interpretation:
    reading: Reading
    drafts: list[Draft]
    #: The content address of each part, `file` included.
    part_keys: Mapping[str, bytes]
    warnings: list[Notice]


def interpret(project: Project, delivery: Delivery, limits: Limits) -> Interpretation:
    parts = {**delivery.parts, "file": delivery.content}
    part_keys = {name: project.key_for("blob", part) for name, part in parts.items()}
    execution = read_execution(delivery.meta, limits)
    captures = Captures(delivery.parts, part_keys, execution, limits)
    reading = read_output(delivery, execution, delivery.read_options(project, limits))
    maker = _Maker(project, {**execution.labels, **delivery.labels}, execution, limits)
    drafts = []
    for position, run in enumerate(reading.runs):
        captured = _NOTHING
        if captures:
            captured = captures.for_run(run, is_only_run=len(reading.runs) == 1)
        drafts.append(maker.draft(run, position, captured))
    return Interpretation(reading, drafts, part_keys, [*reading.warnings, *maker.warnings()])


def drafts_of(project: Project, upload: Upload, limits: Limits) -> list[Draft]:
    """A stored upload as today's readers read it."""
    return interpret(project, Delivery.of(upload), limits).drafts


class _Maker:
    def __init__(
        self, project: Project, sent: Mapping[str, str], execution: Execution, limits: Limits
    ) -> None:
        self._project, self._sent, self._execution, self._limits = project, sent, execution, limits
        self._sent_text = orjson.dumps(sent, option=orjson.OPT_SORT_KEYS)
        self._overruled: set[str] = set()

    def draft(self, run: ParsedRun, position: int, captured: Captured) -> Draft:
        execution = self._execution
        facts = {**run.facts, **captured.facts} if captured.facts else run.facts
        labels, detail = self._labels(run), {**_detail(run), **captured.detail}
        host = labels.get("host") or facts.get("host")
        if renamed := self._project.host_names.get(host):
            labels, detail["sent_host"] = {**labels, "host": renamed}, host
        elif host in self._project.host_names.values():
            detail["sent_host"] = host
        labels, fields = split_fields(labels)
        notices = (*run.warnings, *captured.warnings, *execution.warnings)
        draft = Draft(
            key=self._key(run),
            position=position,
            status=run.status,
            facts=facts,
            labels=labels,
            fields=fields,
            metrics={**run.metrics, **captured.metrics} if captured.metrics else run.metrics,
            n=run.n,
            sd=run.sd,
            # The agent's clock knows its zone, but it only saw the first run start.
            started_at=(execution.started_at if position == 0 else None) or run.started_at,
            warnings=storable([notice.as_json() for notice in notices]) if notices else [],
            detail=detail,
            parsed=run,
        )
        if run.result_key:
            result = self._project.key_for("result", run.result_key.encode())
            draft.aliases |= {(result, run.shape)}
        if execution.id and not run.from_table:
            # The text stays an alias, so that pushing a copy of the output later adds nothing.
            draft.aliases |= {(draft.key, "")}
            draft.key = self._project.key_for("execution", f"{execution.id} {position}".encode())
            draft.detail = {**draft.detail, "execution": execution.id}
        self._check_size(draft)
        return draft

    def warnings(self) -> list[Notice]:
        return [
            Notice(
                "label-overruled",
                f"The label {key}={self._sent[key]} was sent, but some runs have their own {key} "
                "in a table's cell or a file's path, which stands.",
                {"key": key},
            )
            for key in sorted(self._overruled)
        ]

    def _labels(self, run: ParsedRun) -> Mapping[str, str]:
        labels = run.labels
        if self._sent:
            labels = {**self._sent, **labels}
            self._overruled.update(key for key, value in self._sent.items() if labels[key] != value)
        return labels

    def _key(self, run: ParsedRun) -> bytes:
        identity = run.identity.encode(errors="replace")
        if run.from_table:
            return self._project.key_for("row", self._sent_text + identity)
        return self._project.key_for("log", identity)

    def _check_size(self, draft: Draft) -> None:
        limits = self._limits
        if len(draft.facts) + len(draft.labels) > limits.dimensions_per_run:
            what = "A run's number of dimensions"
            raise LimitExceeded("dimensions_per_run", limits.dimensions_per_run, what)
        if len(draft.metrics) > limits.metrics_per_run:
            what = "A run's number of metrics"
            raise LimitExceeded("metrics_per_run", limits.metrics_per_run, what)


def _detail(run: ParsedRun) -> dict[str, Any]:
    detail = dict(run.details)
    if run.series and run.series.seconds:
        detail["series"] = {"seconds": run.series.seconds, **run.series.columns}
    if run.error:
        detail["error"] = storable(run.error)
    if run.path:
        detail["path"] = storable(run.path)
    if run.lines and not run.from_table:
        detail["lines"] = list(run.lines)
    return detail
