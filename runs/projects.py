"""Making a project, renaming it, declaring its metrics, and deleting it."""

from django.conf import settings
from django.db import IntegrityError, connection, transaction

from runs import metrics
from runs.models import Bucket, FormerName, Layout, Membership, Project, Role, User, locks
from runs.problems import Forbidden, Refusal

NAME_TAKEN = "That name is not available. Choose another."
_OWN = "project_id = %s"
_OF_RUNS = f"run_id IN (SELECT id FROM runs_run WHERE {_OWN})"
_OF_UPLOADS = f"upload_id IN (SELECT id FROM runs_upload WHERE {_OWN})"
#: The tables that can be large. The ORM would read their rows into memory to delete them.
_BULK = {
    "runs_copy": _OF_RUNS,
    "runs_superseded": _OF_UPLOADS,
    "runs_alias": _OF_RUNS,
    "runs_rundetail": _OF_RUNS,
    "runs_openlog": _OWN,
    "runs_tombstone": _OWN,
    "runs_run": _OWN,
    "runs_part": _OF_UPLOADS,
    "runs_upload": _OWN,
    "runs_blob": _OWN,
    "runs_bucket": _OWN,
    "runs_dimensionset": _OWN,
}


def require_creator(user: User) -> None:
    if settings.PROJECT_CREATORS == "administrators" and not user.is_superuser:
        raise Forbidden("forbidden", "Only administrators make projects here. Ask one of them.")


@transaction.atomic
def create_project(project: Project, owner: User) -> None:
    project.save()
    Membership.objects.create(project=project, user=owner, role=Role.OWNER)


@transaction.atomic
def rename_project(project: Project, slug: str) -> None:
    """The name that it had keeps working, and stays reserved for it."""
    current = Project.objects.select_for_update().get(pk=project.pk)
    if current.slug != slug:
        FormerName.objects.create(project=project, slug=current.slug)
        project.former_names.filter(slug=slug).delete()
        current.slug = slug
        try:
            current.save(update_fields=["slug"])
        except IntegrityError:
            raise Refusal("name-taken", NAME_TAKEN) from None
    project.slug = slug


@transaction.atomic
def declare_metric(project: Project, name: str, direction: str | None) -> None:
    """Says which way is better for a metric of the project's own; None withdraws that."""
    row = Project.objects.filter(pk=project.pk)
    declared = row.select_for_update().values_list("metrics", flat=True).get()
    if direction:
        if known := metrics.describe(name):
            raise Refusal("bad-metric", f"{name} is built in, and {known.direction} is better.")
        declared[name] = direction
    elif name in _metrics_in_use(project) and not metrics.describe(name):
        raise Refusal(
            "metric-in-use", f"Runs have {name}, so it needs a direction. Delete those runs first."
        )
    else:
        declared.pop(name, None)
    row.update(metrics=declared)
    project.metrics = declared


@transaction.atomic
def expect_difference(project: Project, dimension: str) -> None:
    """Later comparisons will not warn that this dimension differs between their variants."""
    row = Project.objects.filter(pk=project.pk)
    expected = row.select_for_update().values_list("acknowledged", flat=True).get()
    project.acknowledged = sorted({*expected, dimension})
    row.update(acknowledged=project.acknowledged)


@transaction.atomic
def delete_project(project: Project) -> None:
    """Deletes it with everything in it, or nothing."""
    locks.lock_runs(project)
    list(Project.objects.select_for_update().filter(pk=project.pk).values("pk"))
    with connection.cursor() as cursor:
        for table, condition in _BULK.items():
            cursor.execute(f"DELETE FROM {table} WHERE {condition}", [project.pk])
    project.delete()


def _metrics_in_use(project: Project) -> set[str]:
    layouts = Bucket.objects.filter(project=project, run_count__gt=0).values("layout")
    found = Layout.objects.filter(pk__in=layouts).values_list("metrics", flat=True)
    return {name for names in found for name in names.split()}
