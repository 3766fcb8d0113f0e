import secrets

import orjson
from django.db import connection, models

from runs.models.project import Project


class Revision(models.Model):
    """A value that a project's `revision` had before the present one.

    Revisions rise by random steps. So a number names one state of the runs even after a restore or
    a rollback, and a cache can ask whether its own state is in this database's past.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    number = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="revision_is_unique")
        ]


def raise_revision(project: Project) -> None:
    """For `runs.ingest.ledger`. Locks the project's row, and reads its `host_names` afresh."""
    step = 1 + secrets.randbits(32)
    rise = (
        f"UPDATE runs_project SET revision = revision + {step} WHERE id = {project.pk:d} "
        "RETURNING revision, CAST(host_names AS text)"
    )
    record = f"INSERT INTO runs_revision (project_id, number) SELECT {project.pk:d},"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # One round trip, since other uploads wait for the row.
            recorded = f"recorded AS ({record} revision - {step} FROM risen)"
            cursor.execute(f"WITH risen AS ({rise}), {recorded} SELECT * FROM risen")
            row = cursor.fetchone()
        elif row := cursor.execute(rise).fetchone():
            cursor.execute(f"{record} %s", [row[0] - step])
    if not row:
        raise Project.DoesNotExist
    project.revision, host_names = row
    project.host_names = orjson.loads(host_names)


def newest_reached(project: Project, numbers: list[int]) -> tuple[int, int] | None:
    """The project's revision now, and the newest of `numbers` that it has had, or else 0.

    None if the project is gone. The salt tells it from another that has been given its id.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT revision, (SELECT MAX(number) FROM runs_revision WHERE project_id = %s "
            f"AND number IN ({','.join(map(str, [0, *numbers]))})) "
            "FROM runs_project WHERE id = %s AND salt = %s",
            [project.pk, project.pk, project.salt],
        )
        row = cursor.fetchone()
    return row and (row[0], row[0] if row[0] in numbers else row[1] or 0)


def has_reached(number: int) -> models.Q:
    """A condition on rows with a `project`: it is at this revision, or has been."""
    own = models.OuterRef("project")
    return models.Q(models.Exists(Project.objects.filter(pk=own, revision=number))) | models.Q(
        models.Exists(Revision.objects.filter(project=own, number=number))
    )
