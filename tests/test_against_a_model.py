"""Random sequences of all that changes a project, checked against `tests.support.model`.

For a longer search: MODEL_SEEDS=100 MODEL_STEPS=80 pytest tests/test_against_a_model.py
"""

import csv
import io
import json
import os
import random
from collections import Counter, defaultdict
from copy import deepcopy
from statistics import fmean

import pytest
from django.db import connection, transaction

from runs.backup import tables
from runs.ingest.reread import reread
from runs.models import Upload, sql
from tests.support.api import Api, accepted, refused
from tests.support.model import Copy, Model
from tests.support.packing import zipped
from tests.support.samples import SYSBENCH, meta, snapshot

SEEDS, STEPS = int(os.environ.get("MODEL_SEEDS", 2)), int(os.environ.get("MODEL_STEPS", 50))
VALUES = {
    "build": ("old", "new"),
    "host": ("a", "b", "c"),
    "kernel": ("5.10", "6.1"),
    "rack": ("1", "2"),
    "threads": ("1", "8"),
}
HEAD, SUMMARY = SYSBENCH[: SYSBENCH.index("[ 1s ]")], SYSBENCH[SYSBENCH.index("SQL statistics") :]
WHOLE = 6


def log_of(serial, seconds):
    """sysbench's output for the execution `serial`, cut short unless `seconds` is WHOLE."""
    reports = [
        f"[ {second}s ] thds: {threads_of(serial)} tps: {serial}.00 qps: {serial}.{second}0 "
        "(r/w/o: 1.00/0.00/1.00) lat (ms,95%): 1.58 err/s: 0.00 reconn/s: 0.00\n"
        for second in range(1, seconds + 1)
    ]
    summary = SUMMARY.replace("11882.90", f"{serial}.00") if seconds == WHOLE else ""
    return HEAD.replace("threads: 1", f"threads: {threads_of(serial)}") + "".join(reports) + summary


def threads_of(serial):
    return VALUES["threads"][serial % 2]


class Session:
    """Each action does the same to the server and the model. An execution's serial is its qps."""

    def __init__(self, seed):
        self.random, self.api, self.model = random.Random(seed), Api("lab"), Model()
        self.serial, self.saved, self.story = 1000, None, []
        #: What the actions choose from: executions that have a log, each table's rows by upload,
        #: every upload as it was sent, and the ids of the renames that stand.
        self.logs, self.tables, self.sent, self.renames = [], {}, [], []

    def step(self):
        weights = {
            self.send_table: 3, self.correct_table: 3, self.send_log: 4, self.send_zip: 3,
            self.send_by_agent: 2, self.send_again: 2, self.relabel: 3, self.exclude: 2,
            self.include: 1, self.rename_host: 2, self.undo_rename: 1, self.delete_runs: 1,
            self.delete_upload: 4, self.read_again: 1, self.back_up: 1, self.restore: 2,
        }  # fmt: skip
        self.random.choices(list(weights), list(weights.values()))[0]()

    def send_table(self):
        self._send_rows([self._row() for _ in range(self.random.randint(1, 4))])

    def correct_table(self):
        if standing := [one for one in self.tables if self.model.uploads.get(one, one) is None]:
            replaced = self.random.choice(standing)
            kept = [row for row in self.tables[replaced] if self.random.random() < 0.6]
            self._send_rows([self._row(), *kept], replaces=replaced)

    def send_log(self):
        """A new log, or a longer, shorter or equal copy of an earlier one."""
        serial, seconds, labels = self._log_serial(), self._seconds(), self._some("build", "host")
        self._send(
            log_of(serial, seconds), {serial: self._log_copy(serial, seconds, labels)}, labels
        )

    def send_zip(self):
        labels, files, copies = self._some("rack", "host"), {}, {}
        for serial in {self._log_serial() for _ in range(3)}:
            seconds, build = self._seconds(), self._any("build")
            files[f"{build}/{serial}.log"] = log_of(serial, seconds)
            copies[serial] = self._log_copy(serial, seconds, {**labels, "build": build})
        self._send(zipped(files), copies, labels, pattern="{build}/*.log")

    def send_by_agent(self):
        serial, labels = self._next(), {"build": self._any("build")}
        facts = {key: self._any(key) for key in ("host", "kernel")}
        parts = {"meta": meta(str(serial), labels=labels), "snapshot": snapshot(**facts)}
        upload = accepted(self.api.send_form(log_of(serial, WHOLE), **parts))["id"]
        self.story.append(f"agent {upload}: {serial} {labels} {facts}")
        facts["threads"] = threads_of(serial)
        self.model.receive(upload, {serial: Copy(upload, serial, labels, facts, WHOLE)})

    def send_again(self):
        if self.sent:
            content, copies, labels, query = self.random.choice(self.sent)
            self._send(content, copies, labels, **query)

    def relabel(self):
        key = self.random.choice(["build", "rack", "kernel"])
        value, (filters, runs) = self.random.choice([*VALUES[key], None]), self._selection()
        free = [one for one in runs if self.model.facts_of(one).get(key, value) == value]
        self.story.append(f"relabel {filters}: {key}={value}")
        reply = self.api.post("~/runs/edit/", {"filter": filters, "labels": {key: value}})
        if value and runs and not free:
            assert refused(reply, 409)["code"] == "captured-fact"
            return
        assert accepted(reply)["matched_count"] == len(runs)
        for serial in free:
            if value or key in runs[serial]["dimensions"]:
                self.model.runs[serial].labels[key] = value

    def exclude(self):
        reason, (filters, runs) = f"reason {self._next()}", self._selection()
        changed = [serial for serial, run in runs.items() if not run["reason"]]
        self._change("edit", len(changed), filter=filters, excluded=True, reason=reason)
        for serial in changed:
            self.model.runs[serial].reason = reason

    def include(self):
        filters, runs = self._selection()
        changed = [serial for serial, run in runs.items() if run["reason"]]
        self._change("edit", len(changed), filter=filters, excluded=False)
        for serial in changed:
            self.model.runs[serial].reason = None

    def delete_runs(self):
        filters, runs = self._selection(2)
        self._change("delete", len(runs), filter=filters)
        for serial in runs:
            del self.model.runs[serial]

    def rename_host(self):
        old, new = self.random.sample(VALUES["host"], 2)
        if runs := self.model.listed(host=old):
            self.story.append(f"rename {old} to {new}")
            reply = accepted(self.api.post("~/hosts/rename/", {"host": old, "name": new}))
            assert reply["run_count"] == len(runs)
            assert bool(reply["warnings"]) == bool(self.model.listed(host=new))
            self.renames.append(reply["change"])
            self.model.rename_host(old, new)

    def undo_rename(self):
        if self.renames:
            self.story.append("undo the last rename")
            accepted(self.api.post("~/hosts/rename/undo/", {"change": self.renames.pop()}))
            self.model.host_names.pop()

    def delete_upload(self):
        if self.model.uploads:
            upload = self.random.choice(list(self.model.uploads))
            self.story.append(f"delete upload {upload}")
            assert self.api.delete(f"uploads/{upload}/").status_code == 204
            self.model.delete_upload(upload)

    def read_again(self):
        self.story.append("reread")
        for upload in Upload.objects.order_by("id"):
            reread(upload, apply=True)

    def back_up(self):
        self.story.append("back up")
        models = tables.models_after(tables.applied_migrations()).values()
        stored = {one: (list(tables.rows_of(one)), tables.last_id_of(one)) for one in models}
        self.saved = (stored, deepcopy((self.model, self.renames)))

    def restore(self):
        """As a database's own tools do it: this process is told nothing, and keeps its caches."""
        if not self.saved:
            return self.back_up()
        self.story.append("restore")
        with transaction.atomic(), connection.cursor() as cursor:
            for model, (rows, last_id) in self.saved[0].items():
                cursor.execute(f'DELETE FROM "{model._meta.db_table}"')
                sql.insert(model, list(tables.columns_of(model)), rows)
                if last_id:
                    tables.set_last_id(model, last_id)
        self.model, self.renames = deepcopy(self.saved[1])
        # Writing before anything is read takes the project past revisions that it had before.
        for _ in range(self.random.randrange(4)):
            self.send_table()
        return None

    def check(self):
        for filters, runs in (([], self.model.listed()), self._selection()):
            listed = self.api.runs(*filters)
            _assert_same(map(_as_modelled, listed), runs.values())
            self._check_facets(filters, runs.values())
        self._check_exports(filters, listed, runs.values())
        self._check_comparison()

    def _check_facets(self, filters, runs):
        reply = accepted(self.api.get("~/dimensions/", filter=filters))
        counted = {
            (facet["key"], one["value"]): one["run_count"]
            for facet in reply["dimensions"]
            for one in facet["values"]
            if facet["key"] in VALUES
        }
        assert counted == Counter(pair for run in runs for pair in run["dimensions"].items())
        assert reply["run_count"] == len(runs)

    def _check_exports(self, filters, listed, runs):
        lines = self.api.get("~/runs/export.jsonl", filter=filters).getvalue().splitlines()
        assert list(map(json.loads, lines)) == listed
        text = self.api.get("~/runs/export.csv", filter=filters).getvalue().decode()
        exported = [
            [
                {key: row[key] for key in VALUES if row.get(key)},
                float(row["qps"]) if row["status"] == "ok" else None,
                row["excluded"] == "true",
            ]
            for row in csv.DictReader(io.StringIO(text))
        ]
        expected = [[run["dimensions"], run["qps"], bool(run["reason"])] for run in runs]
        _assert_same(exported, expected)

    def _check_comparison(self):
        samples = defaultdict(list)
        for run in self.model.listed().values():
            if run["status"] == "ok" and not run["reason"]:
                samples[run["dimensions"]["threads"], run["dimensions"].get("build")] += [
                    run["qps"]
                ]
        expected = {
            threads: pytest.approx([len(old), fmean(old), len(new), fmean(new)])
            for threads in VALUES["threads"]
            if (old := samples[threads, "old"]) and (new := samples[threads, "new"])
        }
        if expected:
            layout = {"rows": ["threads"], "columns": [], "sample": "run"}
            made = self.api.compare(by=["build"], baseline={"build": "old"}, metric="qps", **layout)
            figures = ("baseline_n", "baseline_mean", "n", "mean")
            cells = {one["row"]["threads"]: [one[k] for k in figures] for one in made["cells"]}
            assert cells == expected

    def _send(self, content, copies, labels, **query):
        """`copies` has the arguments of each `Copy` that follow its upload."""
        upload = self.api.upload(content, *map("=".join, labels.items()), **query)["id"]
        self.story.append(f"send {upload} {query}: {copies}")
        held = {serial: Copy(upload, *rest) for serial, rest in copies.items()}
        self.model.receive(upload, held, query.get("replaces"))
        if "replaces" not in query:
            self.sent.append((content, copies, labels, query))
        return upload

    def _send_rows(self, rows, **query):
        lines = [",".join(["qps", *VALUES]), *(",".join([str(s), *r.values()]) for s, r in rows)]
        copies = {serial: (serial, row, {}) for serial, row in rows}
        self.tables[self._send("\n".join(lines), copies, {}, **query)] = rows

    def _change(self, action, run_count, **body):
        self.story.append(f"{action} {body}")
        logged = self.api.project.changes.count()
        assert accepted(self.api.post(f"~/runs/{action}/", body))["run_count"] == run_count
        assert self.api.project.changes.count() == logged + bool(run_count)

    def _selection(self, filter_count=1):
        """Filters on keys that some run has, and the runs that pass them."""
        keys = sorted({key for run in self.model.listed().values() for key in run["dimensions"]})
        chosen = self.random.sample(keys, min(filter_count, len(keys)))
        wanted = {key: self._any(key) for key in chosen}
        return list(map("=".join, wanted.items())), self.model.listed(**wanted)

    def _row(self):
        return self._next(), {key: self._any(key) for key in VALUES}

    def _log_copy(self, serial, seconds, labels):
        return serial, labels, {"threads": threads_of(serial)}, seconds, seconds == WHOLE

    def _log_serial(self):
        if not self.logs or self.random.random() < 0.35:
            self.logs.append(self._next())
            return self.logs[-1]
        return self.random.choice(self.logs[-4:])

    def _seconds(self):
        return self.random.choice([2, 4, WHOLE, WHOLE])

    def _some(self, *keys):
        return {key: self._any(key) for key in keys if self.random.random() < 0.6}

    def _any(self, key):
        return self.random.choice(VALUES[key])

    def _next(self):
        self.serial += 1
        return self.serial


def _as_modelled(run):
    return {
        "dimensions": {key: value for key, value in run["dimensions"].items() if key in VALUES},
        "status": run["status"],
        "qps": run["metrics"]["qps"] if run["status"] == "ok" else None,
        "seconds": run["interval_count"],
        "reason": run["reason"] if run["excluded"] else None,
    }


def _assert_same(served, modelled):
    ours, theirs = (Counter(json.dumps(v, sort_keys=True) for v in it) for it in (served, modelled))
    assert ours == theirs, f"served: {[*(ours - theirs)]}\nmodelled: {[*(theirs - ours)]}"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_lists_facets_exports_and_comparisons_always_equal_the_model(transactional_db, seed):
    session = Session(seed)
    try:
        for _ in range(STEPS):
            session.step()
            session.check()
    except Exception as error:
        error.add_note("\n".join(session.story))
        raise
