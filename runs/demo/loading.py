"""Loading the studies through the ordinary upload path. Nothing is precomputed."""

import tarfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from io import BytesIO
from itertools import count
from typing import Any

import orjson
from django.db import IntegrityError, transaction
from django.utils import timezone

from runs.compare.compute import COMPARISONS
from runs.compare.spec import read_spec
from runs.ingest import Delivery, ingest
from runs.models import Comparison, Project
from runs.watches.definition import create_watch

_FILES = files("runs.demo")


def load_demo() -> list[Project]:
    """Safe to repeat: it adds only what was never there, so edits and deletions are kept."""
    studies = tomllib.loads((_FILES / "studies.toml").read_text(encoding="utf-8"))
    return [_load(name, study) for name, study in studies.items()]


def _load(name: str, study: dict[str, Any]) -> Project:
    project = Project.objects.filter(demo=name).first() or _new_project(name, study)
    # An id made from the project's secret salt is as hard to guess as a random one, and finds the
    # comparison again after it has been retitled or deleted.
    wanted = {
        project.key_for("demo", key.encode()).hex()[:20]: entry
        for key, entry in study["comparisons"].items()
    }
    present = set(
        project.comparisons.filter(public_id__in=wanted).values_list("public_id", flat=True)
    )
    if present == set(wanted):
        return project
    for delivery in _deliveries(study):
        ingest(project, delivery, sender="demo")
    if (watch := study.get("watch")) and not project.watches.exists():
        create_watch(project, watch, judge_now=True)
    # Lists show the newest first, so the study's main comparison is made last.
    main = next(iter(wanted))
    for public_id, entry in reversed(wanted.items()):
        if public_id not in present:
            comparison = Comparison.objects.create(
                public_id=public_id,
                project=project,
                request=read_spec(entry["spec"]).as_json(),
                queued_at=timezone.now(),
                title=entry["title"],
                pinned_at=timezone.now() if public_id == main else None,
                notes=f"{entry['notes'].strip()}\n\n{study['credit']}",
            )
            # Here rather than on a worker, which may not have started yet.
            COMPARISONS.work_on(comparison.pk)
    project.refresh_from_db()
    return project


def _deliveries(study: dict[str, Any]) -> Iterator[Delivery]:
    for table in study.get("tables", ()):
        content = (_FILES / "tables" / table).read_bytes()
        yield Delivery(content, table, options={"metric": study.get("metrics", [])})
    if folder := study.get("uploads"):
        yield from _agent_uploads((_FILES / "data" / folder / "runs.tar.xz").read_bytes())


def _agent_uploads(archive: bytes) -> Iterator[Delivery]:
    """The archive has a folder for each upload, with a file for each part that the agent sent."""
    uploads: dict[str, dict[str, bytes]] = defaultdict(dict)
    with tarfile.open(fileobj=BytesIO(archive)) as members:
        for member in members:
            if content := members.extractfile(member):
                folder, name = member.name.split("/")
                uploads[folder][name] = content.read()
    for parts in uploads.values():
        output, meta = parts.pop("file"), orjson.loads(parts.pop("meta"))
        yield Delivery(output, "output.log", meta=meta, parts=parts)


def _new_project(name: str, study: dict[str, Any]) -> Project:
    """If a user's project has the name, the demo takes another."""
    slugs = _slugs(name)
    while True:
        try:
            with transaction.atomic():
                return Project.objects.create(
                    slug=next(slugs),
                    demo=name,
                    is_public=True,
                    title=study["title"],
                    description=f"{study['description'].strip()}\n\n{study['credit']}",
                )
        except IntegrityError:
            continue


def _slugs(name: str) -> Iterator[str]:
    yield name
    yield f"{name}-demo"
    yield from (f"{name}-demo-{number}" for number in count(2))
