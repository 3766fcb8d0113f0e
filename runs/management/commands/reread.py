from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from runs.access.rights import project_named
from runs.ingest.reread import RereadReport, reread
from runs.models import Project, Upload
from runs.problems import did_you_mean

_RUNS_SHOWN = 20


class Command(BaseCommand):
    help = "Runs today's readers over stored uploads and reports what would change."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", nargs="?", help="only this project (default: all)")
        parser.add_argument("--upload", metavar="ID", help="only this upload")
        parser.add_argument("--apply", action="store_true", help="make the changes")

    def handle(self, *args: Any, **options: Any) -> None:
        uploads = Upload.objects.order_by("id")
        if slug := options["project"]:
            if not (project := project_named(slug)):
                slugs = list(Project.objects.values_list("slug", flat=True))
                raise CommandError(f"There is no project {slug!r}. {did_you_mean(slug, slugs)}")
            uploads = uploads.filter(project=project)
        if options["upload"]:
            uploads = uploads.filter(public_id=options["upload"])
            if not uploads.exists():
                raise CommandError(f"There is no upload {options['upload']!r}.")
        pks = list(uploads.values_list("pk", flat=True))
        changed = added = excluded = 0
        for pk in pks:
            upload = Upload.objects.select_related("project").filter(pk=pk).first()
            if upload and (report := reread(upload, apply=options["apply"])):
                self._show(report)
                changed, added = changed + len(report.changed), added + report.added
                excluded += len(report.excluded)
        outcome = f"{changed} runs changed, {added} added."
        if not options["apply"]:
            outcome = f"{changed} runs would change, {added} would be added."
        if excluded:
            outcome += f" {excluded} {'were' if options['apply'] else 'would be'} excluded."
        if not options["apply"] and (changed or added or excluded):
            outcome += " Run again with --apply to make it so."
        self.stdout.write(f"Read {len(pks)} uploads: {outcome}")

    def _show(self, report: RereadReport) -> None:
        upload = report.upload
        lines = [f"run {run}: {'; '.join(what)}" for run, what in report.changed.items()]
        if not report.refusal:
            lines += [f"run {run} is excluded: {why}" for run, why in report.excluded.items()]
        lines += [f"run {run} is no longer found, and is kept" for run in report.not_found]
        if len(lines) > _RUNS_SHOWN:
            lines[_RUNS_SHOWN:] = [f"and {len(lines) - _RUNS_SHOWN} more runs"]
        if report.added:
            lines.append(f"{report.added} runs that were not found before")
        if report.refusal:
            fate = "excluded" if report.excluded else "kept as they are"
            lines.append(f"refused now, so its runs are {fate}: {report.refusal}")
        self.stdout.write(f"{upload.project.slug}, upload {upload.public_id} {upload.name}".strip())
        for line in lines:
            self.stdout.write(f"  {line}")
