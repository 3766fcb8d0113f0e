"""Making a project, renaming it, declaring its metrics, and deleting it."""

from django.apps import apps
from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.db.models import CASCADE, ForeignKey, Model

from runs import metrics
from runs.models import Bucket, FormerName, Layout, Membership, Project, Role, User, locks
from runs.problems import Forbidden, Refusal

NAME_TAKEN = "That name is not available. Choose another."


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
    """Deletes it with everything in it, or nothing. The ORM would load the rows to delete them."""
    locks.lock_runs(project)
    list(Project.objects.select_for_update().filter(pk=project.pk).values("pk"))
    models = apps.get_app_config("runs").get_models(include_auto_created=True)
    owned = [(model, rows) for model in models if (rows := project_rows(model))]
    # Rows that are found through another table go before it. Foreign keys are checked at commit.
    owned.sort(key=lambda pair: pair[1].count("SELECT"))
    with connection.cursor() as cursor:
        for model, rows in reversed(owned):
            statement = f'DELETE FROM "{model._meta.db_table}" WHERE {rows}'
            cursor.execute(statement, {"project": project.pk})


def project_rows(model: type[Model], visited: tuple[type[Model], ...] = ()) -> str:
    """An SQL condition for the model's rows that belong to a project, or "" if none do.

    A row belongs to the project that its cascading foreign keys lead to.
    """
    if model is Project:
        return "id = %(project)s"
    required: list[str] = []
    optional: list[str] = []
    for key in model._meta.concrete_fields:
        if not isinstance(key, ForeignKey) or key.remote_field.on_delete is not CASCADE:
            continue
        parent = key.target_field.model
        if parent in visited or not (rows := project_rows(parent, (*visited, model))):
            continue
        parents = f'SELECT "{key.target_field.column}" FROM "{parent._meta.db_table}" WHERE {rows}'
        condition = f'"{key.column}" ' + (
            "= %(project)s" if parent is Project else f"IN ({parents})"
        )
        (optional if key.null else required).append(condition)
    return min(required, key=lambda one: one.count("SELECT"), default=" OR ".join(optional))


def _metrics_in_use(project: Project) -> set[str]:
    layouts = Bucket.objects.filter(project=project, run_count__gt=0).values("layout")
    found = Layout.objects.filter(pk__in=layouts).values_list("metrics", flat=True)
    return {name for names in found for name in names.split()}
