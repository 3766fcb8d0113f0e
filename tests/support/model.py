"""What a project must hold, worked out from what was sent to it. It shares no code with the server.

A run exists while an upload that nothing has replaced holds it. It is the longest of its copies,
and of their labels the first stands.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Copy:
    """One execution as one upload has it."""

    upload: str
    qps: float
    labels: dict
    facts: dict
    #: A log's interval reports; a row of a table has none.
    seconds: int = 0
    is_whole: bool = True


@dataclass
class Run:
    copies: list = field(default_factory=list)
    #: Those that a person gave; None removes.
    labels: dict = field(default_factory=dict)
    #: Why it is excluded, if it is.
    reason: str | None = None


@dataclass
class Model:
    #: By a number that the test gives each execution.
    runs: dict = field(default_factory=dict)
    #: By id, the upload that replaced it, or None.
    uploads: dict = field(default_factory=dict)
    #: A mapping from sent to shown names of hosts after each rename that stands.
    host_names: list = field(default_factory=lambda: [{}])

    def receive(self, upload, copies, replaces=None):
        self.uploads.setdefault(upload, None)
        if self.uploads[upload]:
            return
        for serial, copy in copies.items():
            run = self.runs.setdefault(serial, Run())
            if not self._standing(run):
                run.labels, run.reason = {}, None
            run.copies += [] if copy in run.copies else [copy]
        if replaces:
            self.uploads[replaces] = upload

    def delete_upload(self, upload):
        successor = self.uploads.pop(upload)
        self.uploads = {one: successor if by == upload else by for one, by in self.uploads.items()}
        for run in self.runs.values():
            run.copies = [copy for copy in run.copies if copy.upload != upload]

    def rename_host(self, old, new):
        names = {old: old} | self.host_names[-1]
        self.host_names.append({sent: new if to == old else to for sent, to in names.items()})

    def listed(self, **wanted):
        """By serial, the runs that exist and have the wanted dimensions."""
        runs = {serial: self._seen(run) for serial, run in self.runs.items() if self._standing(run)}
        return {s: run for s, run in runs.items() if wanted.items() <= run["dimensions"].items()}

    def facts_of(self, serial):
        return self._standing(self.runs[serial])[0].facts

    def _standing(self, run):
        return [copy for copy in run.copies if not self.uploads[copy.upload]]

    def _seen(self, run):
        copies = self._standing(run)
        longest = max(copies, key=lambda copy: (copy.is_whole, copy.seconds))
        labels = {key: value for copy in reversed(copies) for key, value in copy.labels.items()}
        given = {**longest.facts, **labels, **run.labels, **longest.facts}
        if "host" in given:
            given["host"] = self.host_names[-1].get(given["host"], given["host"])
        return {
            "dimensions": {key: value for key, value in given.items() if value},
            "status": "ok" if longest.is_whole else "incomplete",
            "qps": float(longest.qps) if longest.is_whole else None,
            "seconds": longest.seconds,
            "reason": run.reason,
        }
