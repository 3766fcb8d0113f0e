"""A project, its former names, and the revisions that its runs have been at."""

import secrets
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import orjson
from django.core.validators import RegexValidator
from django.db import IntegrityError, connection, models, transaction

from runs.models.ids import KEY_BYTES, new_salt

validate_slug = RegexValidator(
    r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,63}\Z",
    "A project's name is up to 64 letters, digits, dots, dashes and underscores, "
    "and starts with a letter or a digit.",
)


class Project(models.Model):
    """A group of runs, and the unit of access."""

    slug = models.CharField(max_length=64, unique=True, validators=[validate_slug])
    title = models.CharField(max_length=200, blank=True)
    #: Markdown.
    description = models.TextField(blank=True)
    is_public = models.BooleanField(default=False)
    #: The name of the shipped study that this project holds, if the demo made it.
    demo = models.CharField(max_length=64, blank=True)
    #: {name: "higher" | "lower"} for the metrics that are not built in.
    metrics = models.JSONField(default=dict, blank=True)
    #: Dimensions whose differences the audit should expect.
    acknowledged = models.JSONField(default=list, blank=True)
    #: {captured name: shown name}, so that a renamed host keeps its name in later uploads.
    host_names = models.JSONField(default=dict, blank=True)
    #: Templates of a commit's address, with {commit}, and of a range's, with {from} and {to}.
    commit_url = models.TextField(blank=True, default="", db_default="")
    commit_range_url = models.TextField(blank=True, default="", db_default="")
    #: Rises with every change to the project's runs. Only `runs.ingest.ledger` writes it, so save
    #: other fields with `update_fields`.
    revision = models.BigIntegerField(default=0, editable=False)
    salt = models.CharField(max_length=32, default=new_salt, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.title or self.slug

    def save(self, **options: Any) -> None:
        """Raises IntegrityError for a name that another project had, as for one that it has."""
        fields = options.get("update_fields")
        is_named = fields is None or "slug" in fields
        with transaction.atomic():
            super().save(**options)
            # After the write, which waits for any rename that is giving this name up.
            if (
                is_named
                and FormerName.objects.filter(slug=self.slug).exclude(project=self).exists()
            ):
                raise IntegrityError(f"{self.slug} is a former name of another project.")

    def get_absolute_url(self) -> str:
        return f"/p/{self.slug}/"

    def key_for(self, kind: str, content: bytes) -> bytes:
        """A content address that is stable within this project and unguessable outside it."""
        return self._hash(kind, content).digest()

    def keyer(self, kind: str, prefix: bytes = b"") -> Callable[[bytes], bytes]:
        """`key_for` of the prefix followed by some content, set up once for many contents."""
        start = self._hash(kind, prefix)

        def key(content: bytes) -> bytes:
            whole = start.copy()
            whole.update(content)
            return whole.digest()

        return key

    def _hash(self, kind: str, content: bytes) -> blake2b:
        salt = bytes.fromhex(self.salt)
        return blake2b(content, digest_size=KEY_BYTES, salt=salt, person=kind.encode())


class FormerName(models.Model):
    """A name that a project had. It still finds the project, and no other may take it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_names")
    slug = models.CharField(max_length=64, unique=True)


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
    step, pk = 1 + secrets.randbits(32), project.pk
    rise = (
        "UPDATE runs_project SET revision = revision + %s WHERE id = %s "
        "RETURNING revision, CAST(host_names AS text)"
    )
    record = "INSERT INTO runs_revision (project_id, number) SELECT %s,"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # One round trip, since other uploads wait for the row.
            recorded = f"recorded AS ({record} revision - %s FROM risen)"
            both = f"WITH risen AS ({rise}), {recorded} SELECT * FROM risen"
            row = cursor.execute(both, [step, pk, pk, step]).fetchone()
        elif row := cursor.execute(rise, [step, pk]).fetchone():
            cursor.execute(f"{record} %s", [pk, row[0] - step])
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


def has_reached(number: int) -> models.Func:
    """A condition on rows with a `project`: it is at this revision, or has been."""
    template = (
        f"EXISTS (SELECT 1 FROM runs_project WHERE id = %(expressions)s AND revision = {number:d} "
        "UNION ALL SELECT 1 FROM runs_revision "
        f"WHERE project_id = %(expressions)s AND number = {number:d})"
    )
    return models.Func("project_id", template=template, output_field=models.BooleanField())
