"""Attaching profiles to a run, removing them, and reading back those that runs have."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import transaction

from runs.ingest.changes import record_change
from runs.ingest.delivery import Delivery, upload_slot
from runs.ingest.ledger import Ledger
from runs.models import Blob, Profile, Run
from runs.problems import NotFound, Refusal
from runs.profiles.reading import Stacks, positive, read_profile, read_stored

MOST_PER_RUN = 20
#: What the sender may say of the recording.
TIMING = {
    "frequency_hz": "Samples a second on each CPU: the -F of `perf record`.",
    "duration_s": "How long the recording took.",
}


def attach(run: Run, data: bytes, timing: Mapping[str, Any], by: str) -> tuple[Profile, bool]:
    """The profile, and whether it is new. The same stacks again only correct their timing."""
    frequency_hz, duration_s = (_number(timing, name) for name in TIMING)
    with upload_slot(Delivery(data)):
        stacks = read_profile(data, settings.LIMITS)
    untimed = replace(stacks, cpu_s=None, duration_s=None).folded()
    key = run.project.key_for("profile", bytes(run.key) + untimed)
    stacks = stacks.timed(frequency_hz, duration_s)
    with transaction.atomic():
        ledger = _lock(run)
        earlier = Profile.objects.filter(key=key).defer("compressed").first()
        if earlier:
            times = (stacks.cpu_s or earlier.cpu_s, stacks.duration_s or earlier.duration_s)
            if not (frequency_hz or duration_s) or times == (earlier.cpu_s, earlier.duration_s):
                return earlier, False
            stacks = replace(stacks, cpu_s=times[0], duration_s=times[1])
        elif run.profiles.count() >= MOST_PER_RUN:
            raise Refusal("too-many", f"A run has at most {MOST_PER_RUN} profiles. Remove one.")
        profile, is_new = Profile.objects.update_or_create(
            key=key,
            defaults={
                "project": run.project,
                "run": run,
                "compressed": zlib.compress(stacks.folded(), 3),
                "stack_count": len(stacks.weights),
                "cpu_s": stacks.cpu_s,
                "duration_s": stacks.duration_s,
                "sender": by[:200],
            },
        )
        _record(ledger, run, by, "Attached a profile" if is_new else "Changed a profile's timing")
    return profile, is_new


def remove(run: Run, public_id: str, by: str) -> None:
    """Removing one that is gone already changes nothing."""
    with transaction.atomic():
        ledger = _lock(run)
        if found := [one.pk for one in attached_to(run) if one.public_id == public_id]:
            Profile.objects.filter(pk__in=found).delete()
            _record(ledger, run, by, "Removed a profile")


def attached_to(run: Run) -> list[Profile]:
    return list(run.profiles.defer("compressed").order_by("id"))


def attached_stacks(profile_pk: int) -> Stacks:
    return read_stored(zlib.decompress(Profile.objects.get(pk=profile_pk).compressed))


def recorded_stacks(profile: Mapping[str, Any]) -> Stacks | None:
    """For the `profile` in the detail of a run that was made under a profiler."""
    if not (blob := Blob.objects.filter(key=bytes.fromhex(profile["blob"])).first()):
        return None
    return read_stored(blob.content).timed(profile["frequency_hz"], profile["duration_s"])


def _number(timing: Mapping[str, Any], name: str) -> float | None:
    if (given := timing.get(name)) and not positive(given):
        raise Refusal("invalid", f"{name} must be a number above 0, such as 99.")
    return positive(given)


def _lock(run: Run) -> Ledger:
    ledger = Ledger(run.project)
    ledger.lock()
    if not (bucket_id := Run.objects.filter(pk=run.pk).values_list("bucket", flat=True).first()):
        raise NotFound("run")
    run.bucket_id = bucket_id
    return ledger


def _record(ledger: Ledger, run: Run, by: str, description: str) -> None:
    """It also raises the project's revision, so that previews are computed again."""
    record_change(run.project, by, description, changed=[run.pk], run=run.public_id)
    ledger.count(run.bucket_id, 0)
    ledger.close()
