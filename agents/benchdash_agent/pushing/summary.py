"""The server's receipts for one `push`, added up."""

from __future__ import annotations

import re
import shlex
from typing import Any, Mapping
from urllib.parse import quote, urlencode

from benchdash_agent.config import Config
from benchdash_agent.messages import counted, say, warn
from benchdash_agent.neighbours import HOLDS_LABELS
from benchdash_agent.proposal import propose
from benchdash_agent.pushing.batches import Batch
from benchdash_agent.pushing.selection import Selection
from benchdash_agent.uploading import report_files

_WARNINGS_PER_CODE = 5
_MOST_LINKED_UPLOADS = 20
#: Labels that name a case or a repetition, and so are not what a study compares.
_NOT_VARIANTS = ("workload", "threads", "repetition", "batch")
#: A value that means itself in a filter.
_PLAIN = re.compile(r"[\w.+/: -]+")


class Summary:
    def __init__(self, selection: Selection, config: Config, labels: Mapping[str, str]) -> None:
        self._selection, self._config, self._labels = selection, config, labels
        self._replies: list[Mapping[str, Any]] = []
        self._files: list[Mapping[str, Any]] = []
        #: Whether a file that was named could not be read.
        self.is_short = False

    def add(self, batch: Batch, reply: Mapping[str, Any]) -> None:
        self._replies.append(reply)
        files = reply.get("files") or [{"path": batch.results[0].path, "outcome": "read"}]
        self._files += [file for file in files if file.get("reason") != HOLDS_LABELS]
        if not (batch.is_lone or batch.source.is_folder):
            named = {result.path for result in batch.results}
            self.is_short |= any(
                file.get("outcome") in ("skipped", "refused") and file.get("path") in named
                for file in files
            )

    def show(self, *, is_dry_run: bool, each_file: bool) -> None:
        report_files(self._files, each=each_file)
        if unmatched := self._selection.unmatched:
            listed = ", ".join(unmatched if each_file else unmatched[:3])
            such_as = "" if each_file or len(unmatched) <= 3 else "such as "
            say(
                f"Not sent, as no pattern matches: {counted(len(unmatched), 'file')} "
                f"({such_as}{listed})."
            )
        if not self._replies:
            return
        self._show_warnings()
        stored = sum(reply["run_count"] for reply in self._replies)
        known = sum(reply["duplicate_count"] for reply in self._replies)
        outcome = f"{'would store' if is_dry_run else 'stored'} {counted(stored, 'run')}"
        outcome += f", {known:,} already there" if known else ""
        read = sum(file.get("outcome") == "read" for file in self._files)
        name = f"{read:,} of {counted(len(self._files), 'file')} read"
        name = str(self._files[0].get("path")) if len(self._files) == 1 else name
        url = self._replies[0].get("url") if len(self._replies) == 1 else ""
        say(f"{name}: {outcome}. {url or ''}".rstrip())
        if not is_dry_run and stored + known > 1:
            say(f"Compare them: {self._comparison_url(are_all_new=not known)}")

    def propose_patterns(self) -> None:
        if texts := propose([str(file["path"]) for file in self._files if file.get("run_count")]):
            options = " ".join(f"--pattern {shlex.quote(text)}" for text in texts)
            say(f"To take labels from the paths, name each {{part}} and add: {options}")

    def _show_warnings(self) -> None:
        by_code: dict[str, dict[str, None]] = {}
        for reply in self._replies:
            for notice in reply["warnings"]:
                by_code.setdefault(str(notice.get("code")), {})[str(notice.get("message"))] = None
        for messages in by_code.values():
            # The server's own count of further warnings is one more.
            for message in list(messages)[: _WARNINGS_PER_CODE + 1]:
                warn(message)
            if (more := len(messages) - _WARNINGS_PER_CODE - 1) > 0:
                warn(f"There are at least {more:,} more warnings like these.")

    def _comparison_url(self, are_all_new: bool) -> str:
        values: dict[str, set[str]] = {}
        for found in self._selection.matches:
            for key, value in found.labels.items():
                values.setdefault(key, set()).add(value)
        varying = [key for key in values if len(values[key]) > 1 and key not in _NOT_VARIANTS]
        query = [("by", key) for key in varying[:1]]
        # A run that was there already belongs to another upload, and may have other labels.
        if "experiment" in self._labels and _PLAIN.fullmatch(self._labels["experiment"]):
            query.append(("filter", f"experiment={self._labels['experiment']}"))
        elif are_all_new and len(self._replies) <= _MOST_LINKED_UPLOADS:
            query.append(("filter", "upload=" + ",".join(reply["id"] for reply in self._replies)))
        page = f"{self._config.url.rstrip('/')}/p/{quote(self._config.project)}/compare/"
        return f"{page}?{urlencode(query, safe='=,')}".rstrip("?")
