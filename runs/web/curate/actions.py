"""What a curating form asks for, and what to say once it is done."""

from dataclasses import dataclass, replace

from django.db import transaction
from django.http import QueryDict

from runs.analysis.wording import count
from runs.catalog import RunRecord, record_of
from runs.ingest import curation
from runs.ingest.edit import Edit
from runs.ingest.labels import parse_labels
from runs.ingest.ledger import Ledger
from runs.models import Run
from runs.problems import NotFound, Notice, Refusal
from runs.web.outcome import text_of
from runs.web.stale_forms import changed_values

_LONGEST_REASON, _LONGEST_NOTES = 2000, 20_000
_UNCHANGED = "There was nothing to change."
_PAST = {
    "exclude": "Excluded {}. New comparisons leave excluded runs out.",
    "include": "Included {} again.",
    "relabel": "Relabelled {}.",
    "notes": "Saved the notes of {}.",
    "detach": "Detached the snapshot from {}.",
    "delete": "Deleted {}. Sending the same file again brings deleted runs back.",
}


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    #: None deletes.
    edit: Edit | None

    @classmethod
    def of(cls, form: QueryDict) -> "Action":
        name = form.get("action", "")
        if name not in _PAST:
            raise Refusal("invalid", f"The action must be one of: {', '.join(_PAST)}.")
        return cls(name, _edit(name, form))

    def apply(self, target: curation.Target, by: str) -> tuple[str, list[Notice]]:
        """Returns a sentence on what was done, and the warnings."""
        done = curation.change_runs(target, by, self.edit)
        if not done.run_count:
            return _UNCHANGED, done.warnings
        which = "the run" if target.run else count(done.run_count, "run")
        if done.run_count < done.matched_count:
            which = f"{done.run_count:,} of the {done.matched_count:,} runs"
        return _PAST[self.name].format(which), done.warnings

    def apply_to_run(self, run: Run, by: str, form: QueryDict) -> tuple[str, list[Notice]]:
        """Raises `EditConflict` if it would overwrite what was saved after the form was drawn."""
        with transaction.atomic():
            Ledger(run.project).lock()
            if not (now := Run.objects.filter(pk=run.pk).first()):
                raise NotFound("run")
            typed = self._overwritten()
            if typed and not changed_values(form, typed, form_values_of(record_of(now))):
                return _UNCHANGED, []
            edit = self.edit and replace(self.edit, replaces_reason=True)
            return replace(self, edit=edit).apply(curation.Target.of(run), by)

    def _overwritten(self) -> dict[str, str]:
        """Its own `form_values_of`. Labels are merged, so their form overwrites no others."""
        if self.edit and self.edit.notes is not None:
            return {"notes": self.edit.notes}
        if self.edit and self.edit.excluded is not None:
            return {"exclusion": _exclusion(self.edit.excluded, self.edit.reason)}
        return {}


def form_values_of(run: RunRecord) -> dict[str, str]:
    """What the forms of a run's page overwrite."""
    exclusion = _exclusion(run.group.excluded, run.curation.get("reason"))
    return {"notes": run.curation.get("notes", ""), "exclusion": exclusion}


def _exclusion(is_excluded: bool, reason: str | None) -> str:
    return f"Excluded: {reason or 'no reason given'}" if is_excluded else "Included"


def _edit(name: str, form: QueryDict) -> Edit | None:
    match name:
        case "exclude":
            if not (reason := text_of(form, "reason", _LONGEST_REASON)):
                raise Refusal("invalid", "Give a reason, so that others can judge the exclusion.")
            return Edit(excluded=True, reason=reason)
        case "include":
            return Edit(excluded=False)
        case "relabel":
            lines = [line for line in form.get("labels", "").splitlines() if line.strip()]
            if not lines:
                raise Refusal("bad-label", "Write a label as KEY=VALUE, or KEY= to remove one.")
            return Edit(labels={key: value or None for key, value in parse_labels(lines).items()})
        case "notes":
            return Edit(notes=text_of(form, "notes", _LONGEST_NOTES))
        case "detach":
            return Edit(detach_snapshot=True)
    return None
