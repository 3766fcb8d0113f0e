"""One project of one server."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from benchdash_client import connection, frames
from benchdash_client.comparison import COMPARISON_KEYS, Comparison, wait_until_done
from benchdash_client.errors import BenchdashError, emit_warnings
from benchdash_client.frames import as_query, as_text, filters_of, id_of, listed
from benchdash_client.server import Server
from benchdash_client.uploading import Receipt, Source, content_of, send

_RUN_LEAD = {"id": "text", "status": "text", "started_at": "time"}
_RUN_REST = {"n": "int64", "excluded": "bool", "warnings": "text", "upload": "text", "url": "text"}


class Client:
    """What is not given comes from BENCHDASH_URL, _TOKEN, _PROJECT and _CA_FILE.

    A public project needs no token. `timeout` is the seconds to wait for all of one reply, and
    `retries` how often to retry when the server is unreachable or busy.

    Methods that select runs take filters as text, such as `"threads>=8"` or `"workload=oltp_*"`,
    and exact values as keywords, such as `threads=[1, 8]`. All must hold.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        project: str | None = None,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 300,
        retries: int = 5,
        progress: bool = True,
    ) -> None:
        found = connection.load(url, token, project, ca_file)
        self.url, self.project = found.url, found.project
        self._server = Server(found, timeout=timeout, retries=retries, progress=progress)

    def runs(
        self, *filters: str, limit: int | None = None, newest_first: bool = False, **exact: Any
    ) -> pd.DataFrame:
        """A row for each run, failed and excluded ones too, in order of arrival."""
        query = {"filter": filters_of(filters, exact)}
        found = self._server.results(
            self._path("runs/"),
            {**query, "newest_first": int(newest_first)},
            limit=limit,
            count=lambda: self._get("dimensions/", "run_count", query)["run_count"],
        )
        # Many runs have the same dimensions, and one copy of them is enough.
        shared: dict[tuple[Any, ...], dict[str, str]] = {}
        records = []
        for run in found:
            run["dimensions"] = shared.setdefault(
                tuple(run["dimensions"].items()), run["dimensions"]
            )
            run["warnings"] = " ".join(warning["code"] for warning in run["warnings"])
            del run["labels"]
            records.append(run)
        return frames.runs(records, _RUN_LEAD, _RUN_REST)

    def run(self, run: Any) -> dict[str, Any]:
        """Everything known of one run, named by its id, its link or its row of `runs()`."""
        return self._server.json("GET", f"runs/{id_of(run, 'run')}/", keys=["id", "metrics"])

    def series(self, run: Any, *, host: bool = False) -> pd.DataFrame:
        """A run's interval reports; with `host`, the load on the database's host instead."""
        key = "host_series" if host else "series"
        reply = self._server.json("GET", f"runs/{id_of(run, 'run')}/series/", keys=[key])
        return pd.DataFrame({"seconds": [], **reply[key]}, dtype=float)

    def attach_profile(
        self,
        run: Any,
        source: str | os.PathLike[str] | bytes,
        *,
        frequency_hz: float | None = None,
        duration_s: float | None = None,
    ) -> dict[str, Any]:
        """Attaches folded stacks or `perf script` output. Sending the same twice adds nothing."""
        content = source if isinstance(source, bytes) else Path(source).expanduser().read_bytes()
        path = f"runs/{id_of(run, 'run')}/profiles/"
        query = {"frequency_hz": frequency_hz, "duration_s": duration_s}
        return self._server.json("POST", path, query, content, repeatable=True, keys=["id"])

    def profiles(self, run: Any) -> pd.DataFrame:
        """A row for each profile attached to a run."""
        reply = self._server.json("GET", f"runs/{id_of(run, 'run')}/profiles/", keys=["results"])
        kinds = {"id": "text", "received_at": "time", "sender": "text", "stack_count": "int64"}
        return frames.table(reply["results"], kinds | {"cpu_s": "float64", "duration_s": "float64"})

    def remove_profile(self, run: Any, profile: str) -> None:
        """`profile` is an id from `profiles`. Saved comparisons keep what they showed."""
        path = f"runs/{id_of(run, 'run')}/profiles/{quote(profile, safe='')}/"
        self._server.json("DELETE", path, repeatable=True)

    def dimensions(self, *filters: str, **exact: Any) -> pd.DataFrame:
        """A row for each value of each dimension, with the number of runs that have it."""
        reply = self._get("dimensions/", "dimensions", {"filter": filters_of(filters, exact)})
        rows = [
            {"key": one["key"], **value} for one in reply["dimensions"] for value in one["values"]
        ]
        return frames.table(rows, {"key": "text", "value": "text", "run_count": "int64"})

    def values(
        self, key: str, /, *filters: str, search: str = "", limit: int | None = None, **exact: Any
    ) -> pd.DataFrame:
        """A row for each value of one key that contains `search`. Of over `limit`, the newest."""
        query = {"filter": filters_of(filters, exact), "key": key, "search": search, "limit": limit}
        reply = self._get("dimensions/", "dimensions", query)
        rows = [row for one in reply["dimensions"] + reply["run_fields"] for row in one["values"]]
        return frames.table(rows, {"value": "text", "run_count": "int64"})

    def metrics(self, *filters: str, **exact: Any) -> pd.DataFrame:
        """A row for each metric, with its unit and which way is better."""
        reply = self._get("dimensions/", "metrics", {"filter": filters_of(filters, exact)})
        kinds = {"name": "text", "unit": "text", "direction": "text", "run_count": "int64"}
        return frames.table(reply["metrics"], kinds)

    def compare(
        self,
        by: str | Sequence[str],
        *,
        baseline: Any = None,
        metric: str | Sequence[str] | None = None,
        rows: str | Sequence[str] | None = None,
        columns: str | Sequence[str] | None = None,
        filter: str | Sequence[str] = (),
        wait: float = 600,
        **options: Any,
    ) -> Comparison:
        """Makes a comparison with a permalink, and waits at most `wait` seconds for it.

        `baseline` is a value of `by`, or a dictionary of values where `by` has several keys.
        `options` are the spec's other fields: test, last, over, noise, sequential, alpha, margin,
        pair_by, sample, subtotal, warmup_s, syscalls_per_s, title and notes.
        """
        keys = listed(by)
        if isinstance(baseline, Mapping):
            baseline = {key: as_text(key, value) for key, value in baseline.items()}
        elif baseline is not None and len(keys) == 1:
            baseline = as_text(keys[0], baseline)
        lists = {"metric": metric, "rows": rows, "columns": columns}
        spec = {name: listed(value) for name, value in lists.items() if value is not None}
        body = {"by": keys, "baseline": baseline, "filter": filters_of([filter], {})}
        reply = self._server.json(
            "POST", self._path("comparisons/"), body=body | spec | options, keys=COMPARISON_KEYS
        )
        return wait_until_done(self._server, reply, wait)

    def comparison(self, permalink: Any, *, wait: float = 600) -> Comparison:
        """The comparison with this link or id, with the very numbers that its page shows."""
        reply = self._server.json(
            "GET", f"comparisons/{id_of(permalink, 'comparison')}/", keys=COMPARISON_KEYS
        )
        return wait_until_done(self._server, reply, wait)

    def comparisons(self, *, limit: int | None = None) -> pd.DataFrame:
        """The project's listed comparisons, newest first."""
        kinds = {"id": "text", "created_at": "time", "title": "text", "finding": "text"}
        kinds |= {"status": "text", "shared": "bool", "url": "text", "pinned": "bool"}
        return self._list("comparisons/", kinds, limit)

    def history(
        self,
        metric: str | None = None,
        *,
        over: str | None = None,
        split: str | Sequence[str] | None = None,
        filter: str | Sequence[str] = (),
        **options: Any,
    ) -> pd.DataFrame:
        """A metric over time, or `over` a dimension: a row for each point of each series.

        At a change point, `ratio`, `verdict` and `finding` describe the step. `options` are per,
        margin and limit (the most series).
        """
        query = as_query({"metric": metric, "over": over, "split": split, **options})
        reply = self._get("history/", "series", {**query, "filter": filters_of([filter], {})})
        emit_warnings(reply["warnings"])
        return frames.history(reply)

    def upload(
        self,
        source: Source,
        *,
        labels: Mapping[str, Any] | None = None,
        metrics: Mapping[str, str] | None = None,
        dry_run: bool = False,
        **options: Any,
    ) -> Receipt:
        """Stores a file, a folder, a DataFrame or bytes. Sending the same twice adds nothing.

        `metrics` declares a table's own, as in `{"score": "higher"}`. `options` are the other
        parameters of an upload, such as pattern, sheet, column and replaces.
        """
        content, known = content_of(source)
        query = as_query({**known, **options, "dry_run": dry_run})
        texts = {key: as_text(key, value) for key, value in (labels or {}).items()}
        query.setdefault("metric", []).extend(
            f"{name}:{direction}" for name, direction in (metrics or {}).items()
        )
        reply = send(self._server, self._path("uploads/"), query, texts, content)
        emit_warnings(reply["warnings"])
        return Receipt.from_json(reply)

    def uploads(self, *, limit: int | None = None) -> pd.DataFrame:
        """The project's uploads, newest first."""
        kinds = {"id": "text", "received_at": "time", "name": "text", "format": "text"}
        kinds |= {"run_count": "int64", "duplicate_count": "int64", "size": "int64"}
        return self._list("uploads/", {**kinds, "sender": "text", "url": "text"}, limit)

    def delete_upload(self, upload: Any, *, dry_run: bool = False) -> dict[str, int] | None:
        """Undoes an upload, named by its id, its link or its receipt.

        `dry_run` deletes nothing, and returns the numbers of runs that would go or change.
        """
        path = f"uploads/{id_of(upload, 'upload')}/"
        query = {"dry_run": 1} if dry_run else None
        return self._server.json("DELETE", path, query, keys=["deleted_count"])

    def edit(self, filter: str | Sequence[str], **changes: Any) -> int:
        """Edits the runs that pass the filters, and returns how many changed. No permalink does.

        `changes` are excluded, reason, labels (None removes one) and notes; `dry_run` only counts.
        """
        if "labels" in changes:
            labels = changes["labels"].items()
            changes["labels"] = {key: as_text(key, value) or None for key, value in labels}
        body = {"filter": filters_of([filter], {}), **changes}
        reply = self._server.json("POST", self._path("runs/edit/"), body=body, keys=["run_count"])
        emit_warnings(reply.get("warnings", ()))
        return reply["run_count"]

    def changes(self, *, limit: int | None = None) -> pd.DataFrame:
        """Who changed which runs, and when, newest first."""
        kinds = {"at": "time", "by": "text", "description": "text", "run_count": "int64"}
        return self._list("changes/", {**kinds, "filter": "object", "run": "text"}, limit)

    def experiments(self, *, limit: int | None = None) -> pd.DataFrame:
        """The project's experiments with their progress, newest first."""
        kinds = {"name": "text", "host": "text", "state": "text"}
        kinds |= {"done": "int64", "failed": "int64", "total": "int64", "current": "text"}
        kinds |= {"started_at": "time", "last_seen_at": "time", "expected_end_at": "time"}
        return self._list("experiments/", {**kinds, "comparison": "text", "url": "text"}, limit)

    def create_watch(self, name: str, **settings: Any) -> dict[str, Any]:
        """Has each new build judged. `settings` are filter, over, metric, split, margin, quiet_s,
        channels and notify. Its `pending` is true until the stored builds have been judged."""
        body = {"name": name, **settings}
        return self._server.json("POST", self._path("watches/"), body=body, keys=["pending"])

    def watch(self, name: str, **changes: Any) -> dict[str, Any]:
        """A watch and its health, after any `changes` to its settings."""
        path = self._path(f"watches/{quote(name, safe='')}/")
        method = "PATCH" if changes else "GET"
        return self._server.json(method, path, body=changes or None, keys=["pending"])

    def delete_watch(self, name: str) -> None:
        """With its alerts."""
        self._server.json("DELETE", self._path(f"watches/{quote(name, safe='')}/"))

    def watches(self) -> pd.DataFrame:
        """The project's watches, newest first."""
        kinds = dict.fromkeys(["name", "health", "message", "over", "last_build"], "text")
        kinds |= {"pending": "bool", "filter": "object", "metric": "object", "channels": "object"}
        return self._list("watches/", {**kinds, "url": "text"}, None)

    def alerts(self, *, limit: int | None = None) -> pd.DataFrame:
        """The alerts of all the project's watches, newest first."""
        lead = ["id", "watch", "headline", "kind", "at", "previous", "direction", "state", "triage"]
        kinds = dict.fromkeys([*lead, "note", "link", "comparison", "url"], "text")
        return self._list("alerts/", {**kinds, "cells": "object", "changed": "object"}, limit)

    def triage(self, alert: str, triage: str | None = None, **changes: str) -> dict[str, Any]:
        """Marks an alert, named by its id or link, as open, expected, fixed or false-alarm.

        `changes` are its `note`, and its `link` to a bug.
        """
        body = {**changes, **({"triage": triage} if triage else {})}
        return self._server.json(
            "PATCH", f"alerts/{id_of(alert, 'alert')}/", body=body, keys=["id"]
        )

    def hosts(self) -> pd.DataFrame:
        """Each host, with its latest facts."""
        kinds = {"name": "text", "run_count": "int64", "last_reported_at": "time"}
        return frames.table(self._get("hosts/", "results")["results"], kinds, "facts")

    def host_periods(self, host: str) -> pd.DataFrame:
        """A row for each period in which a host's facts stayed the same, oldest first."""
        kinds = {"first_at": "time", "last_at": "time", "run_count": "int64", "changes": "object"}
        reply = self._get("hosts/periods/", "results", {"host": host})
        return frames.table(reply["results"], kinds, "facts")

    def host_noise(
        self, host: str, *, metric: str | None = None, over_time: bool = False
    ) -> pd.DataFrame:
        """A row for each case run on a host: its noise, and the smallest change that 1, 3, 5 and
        10 runs a side can show. With `over_time`, its usual noise in each stretch of builds."""
        reply = self._get("hosts/noise/", "results", {"host": host, "metric": metric})
        if over_time:
            kinds = {"first": "text", "last": "text", "builds": "int64", "noise": "float64"}
            return frames.table(reply["over_time"], kinds)
        kinds = {"metric": "text", "noise": "float64", "noise_from": "text", "builds": "int64"}
        kinds |= {"run_count": "int64"} | {f"with_{runs}": "float64" for runs in reply["runs"]}
        records = [
            one
            | {f"with_{runs}": size for runs, size in zip(reply["runs"], one["smallest_change"])}
            for one in reply["results"]
        ]
        return frames.table(records, kinds, "case")

    def projects(self) -> pd.DataFrame:
        """The public projects, and those that the token may read."""
        kinds = {"name": "text", "title": "text", "public": "bool", "url": "text"}
        return frames.table(
            self._server.json("GET", "projects/", keys=["results"])["results"], kinds
        )

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """The JSON of any other route. `path` lies under /api/v1/, as in `runs/ID/`."""
        return self._server.json(method.upper(), path.lstrip("/"), as_query(query), body)

    def close(self) -> None:
        self._server.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r}, project={self.project or None!r})"

    def _path(self, rest: str) -> str:
        if not self.project:
            message = "Name the project, as Client(project=...) or in BENCHDASH_PROJECT."
            raise BenchdashError(f"{message} projects() lists them.", "no-project")
        return f"projects/{quote(self.project, safe='')}/{rest}"

    def _get(self, rest: str, key: str, query: Mapping[str, Any] | None = None) -> Any:
        return self._server.json("GET", self._path(rest), query, keys=[key])

    def _list(self, rest: str, kinds: Mapping[str, str], limit: int | None) -> pd.DataFrame:
        return frames.table(list(self._server.results(self._path(rest), limit=limit)), kinds)
