from hashlib import blake2b
from typing import Any

from django.core.validators import RegexValidator
from django.db import IntegrityError, models, transaction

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
        return blake2b(
            content, digest_size=KEY_BYTES, salt=bytes.fromhex(self.salt), person=kind.encode()
        ).digest()


class FormerName(models.Model):
    """A name that a project had. It still finds the project, and no other may take it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_names")
    slug = models.CharField(max_length=64, unique=True)
