from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from runs.access.rights import project_named
from runs.access.tokens import MAX_DAYS, issue_token
from runs.management.schema import migrate
from runs.models import Project, Scope
from runs.models.project import validate_slug


class Command(BaseCommand):
    help = "Prints a new token for a project, and makes the project if it is new."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument(
            "--scope",
            choices=Scope.values,
            default=Scope.FULL.value,
            help="what it may do; full can also delete results and make the project public "
            "(default: full)",
        )
        parser.add_argument("--name", default="", help="what the token is for")
        parser.add_argument("--days", type=int, help="days until it expires (default: never)")

    def handle(self, *args: Any, **options: Any) -> str:
        try:
            validate_slug(options["project"])
        except ValidationError as error:
            raise CommandError(error.messages[0]) from None
        days = options["days"]
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days is from 1 to {MAX_DAYS}. Leave it out for no expiry.")
        migrate()
        slug = options["project"]
        project = project_named(slug) or Project.objects.get_or_create(slug=slug)[0]
        if project.slug != slug:
            self.stderr.write(f"The project {slug} is now called {project.slug}. Both names work.")
        return issue_token(project, options["scope"], name=options["name"][:100], days=days)
