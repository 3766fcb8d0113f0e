"""An upload that replaces another, and undoing that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

from django.db.models import F

from runs.ingest import matching, partial_logs, rows
from runs.ingest.changes import record_change
from runs.ingest.drafts import Draft
from runs.ingest.ledger import BucketKey, Ledger
from runs.ingest.matching import MatchResult
from runs.models import Project, Run, Upload, sql
from runs.models.identity import Superseded


def supersede(ledger: Ledger, replaced: Upload, upload: Upload, matches: MatchResult) -> None:
    """Runs that the correction still has keep their ids and move over. The others are deleted."""
    positions = {pk: position for position, pk in matches.duplicates.items()}
    old = list(Run.objects.filter(upload=replaced).values_list(*rows.REMOVAL))
    gone = [row for row in old if row[0] not in positions]
    kept = [row for row in old if row[0] in positions]
    record_change(
        ledger.project,
        upload.sender,
        f"Replaced the upload {replaced.title} ({replaced.public_id}) "
        f"with {upload.title} ({upload.public_id})",
        changed=[*(row[0] for row in kept), *(run.pk for run in matches.completed)],
        deleted=gone,
        added=len(matches.new),
    )
    _record_superseded(replaced, [row[0] for row in gone])
    rows.remove(ledger, gone)
    rows.record_copies([(pk, replaced.pk, position) for pk, _, _, _, position in kept])
    rows.move(ledger, [(row[0], row[1], row[4], upload.pk, positions[row[0]]) for row in kept])
    Upload.objects.filter(pk=replaced.pk).update(replaced_by=upload)


def _record_superseded(replaced: Upload, run_pks: Sequence[int]) -> None:
    held = rows.copies_of(run_pks)
    aliases: dict[int, list[str]] = {}
    for key, pk, shape in rows.aliases_of(run_pks):
        if not shape:
            aliases.setdefault(pk, []).append(key.hex())
    runs = Run.objects.filter(sql.Among(F("id"), run_pks))
    removed = [
        (
            replaced.pk,
            key,
            sql.db_json(aliases.get(pk, [])),
            excluded,
            sql.db_json(curation) if curation else None,
            sql.db_json(list(held.get(pk, {}).items())),
        )
        for pk, key, excluded, curation in runs.values_list(
            "id", "key", "bucket__excluded", "curation"
        )
    ]
    columns = ("upload_id", "key", "aliases", "excluded", "curation", "copies")
    sql.insert(Superseded, columns, removed)


@dataclass(slots=True)
class Reversal:
    """What deleting an upload means for those that it replaced."""

    correction: Upload
    #: By each replaced upload's primary key, another correction that still replaces it, or None.
    replaced_by: dict[int, int | None] = field(default_factory=dict)
    #: By key, the runs that come back: their upload, their content, and their copies.
    restored: dict[bytes, tuple[int, Draft, list[Any]]] = field(default_factory=dict)
    #: (run, upload, position) of the stored runs that the uploads hold, once they count again.
    held: list[tuple[int, int, int]] = field(default_factory=list)

    @classmethod
    def of(cls, ledger: Ledger, correction: Upload) -> "Reversal":
        reversal = cls(correction)
        for replaced in Upload.objects.filter(replaced_by=correction).order_by("id"):
            successor = correction.replaced_by_id or _other_correction(replaced, correction)
            reversal.replaced_by[replaced.pk] = successor
            if not successor:
                reversal._restore(ledger.project, replaced)
        return reversal

    @property
    def reinstated(self) -> Collection[int]:
        return {pk for pk, successor in self.replaced_by.items() if not successor}

    def write(self, ledger: Ledger) -> None:
        for pk, successor in self.replaced_by.items():
            Upload.objects.filter(pk=pk).update(replaced_by=successor)
            if not successor:
                Superseded.objects.filter(upload=pk).delete()
                self._insert(ledger, pk)
            elif self.correction.replaced_by_id:
                # What a later correction removed from this one may have come from the first.
                Superseded.objects.filter(upload=self.correction).update(upload=pk)
        rows.record_copies(self.held)

    def _restore(self, project: Project, replaced: Upload) -> None:
        drafts = matching.runs_in(project, replaced)
        removed = {
            identity: one
            for one in Superseded.objects.filter(upload=replaced).order_by("id")
            for identity in (bytes(one.key), *map(bytes.fromhex, one.aliases))
        }
        known = matching.known_runs(drafts)
        own = set(replaced.runs.values_list("id", flat=True))
        for draft in drafts:
            if draft.key in known:
                if known[draft.key] not in own:
                    self.held.append((known[draft.key], replaced.pk, draft.position))
            elif was := removed.get(draft.key):
                run = partial_logs.without_file_text(project, draft)
                run = replace(run, excluded=was.excluded, curation=was.curation)
                if was.key != draft.key and not sql.run_with_key(bytes(was.key)):
                    run.key, run.aliases = bytes(was.key), run.aliases | {(draft.key, "")}
                run.apply_curation()
                self.restored.setdefault(run.key, (replaced.pk, run, was.copies))

    def _insert(self, ledger: Ledger, upload_pk: int) -> None:
        back = [(run, held) for pk, run, held in self.restored.values() if pk == upload_pk]
        drafts = [run for run, _ in back]
        rows.insert(ledger, repeat(upload_pk), drafts, list(BucketKey.of_each(drafts)))
        ids = matching.known_runs(drafts)
        curated = [Run(pk=ids[run.key], curation=run.curation) for run in drafts if run.curation]
        Run.objects.bulk_update(curated, ["curation"], 500)
        partial_logs.record_open_logs(ledger.project, [(ids[run.key], run) for run in drafts])
        holders = list({pk for _, held in back for pk, _ in held})
        live = set(Upload.objects.filter(sql.Among(F("id"), holders)).values_list("id", flat=True))
        rows.record_copies(
            [(ids[run.key], pk, at) for run, held in back for pk, at in held if pk in live]
        )


def _other_correction(replaced: Upload, correction: Upload) -> int | None:
    """An upload can be replaced twice over, and only names the later correction."""
    between = Upload.objects.filter(
        project=replaced.project_id, pk__gt=replaced.pk, pk__lt=correction.pk
    )
    others = between.filter(options__replaces__0=replaced.public_id)
    return others.order_by("-id").values_list("id", flat=True).first()
