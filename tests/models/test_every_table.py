"""Backups, project deletion and raw inserts cover every model and field, whatever is added."""

import io
import secrets

import pytest
from django.apps import apps
from django.db import connection, models
from django.test.utils import CaptureQueriesContext, isolate_apps
from django.utils import timezone

from runs.backup import tables
from runs.backup.archive import Archive, write_backup
from runs.models import Channel, Project, Run, Submission, User, sql
from runs.projects import delete_project, project_rows

UNUSED = {User.groups.through, User.user_permissions.through}
MODELS = [
    model
    for model in apps.get_app_config("runs").get_models(include_auto_created=True)
    if model not in UNUSED
]
#: A model belongs here only if deleting a project must leave its rows.
OUTSIDE_PROJECTS = {User, Submission, Channel}
#: What the check constraints need.
FIXED = {"runs.Bucket.status": "ok", "runs.Token.user": None}
SAMPLES = {
    "integer": lambda: 1 + secrets.randbelow(30_000),
    "number": lambda: 0.25,
    "boolean": lambda: True,
    "text": lambda: secrets.token_urlsafe(3),
    "json": lambda: {"key": ["é", 1.5]},
    "time": timezone.now,
    "bytes": lambda: secrets.token_bytes(12),
}


def one_row_in_each_table():
    """By model. Every field has a value, but for a reference to the same table."""
    rows = {}

    def row_of(model):
        if model not in rows:
            kinds, values = tables.columns_of(model), {}
            for field in model._meta.concrete_fields:
                if str(field) in FIXED:
                    values[field.name] = FIXED[str(field)]
                elif field.is_relation and field.related_model is not model:
                    values[field.name] = row_of(field.related_model)
                elif not (field.is_relation or isinstance(field, models.AutoField)):
                    values[field.name] = SAMPLES[kinds[field.column]]()
            rows[model] = model.objects.create(**values)
        return rows[model]

    return {model: row_of(model) for model in MODELS}


def contents():
    return {model: list(model.objects.order_by("pk").values()) for model in MODELS}


def test_only_sessions_and_sign_in_attempts_are_stored_outside_the_backed_up_app():
    labels = {model._meta.app_label for model in apps.get_models()}

    # Django fills `contenttypes` and `auth` by itself when it migrates.
    assert labels == {"runs", "sessions", "axes", "contenttypes", "auth"}


def test_every_field_of_every_model_comes_back_from_a_backup(db):
    one_row_in_each_table()
    before, file = contents(), io.BytesIO()
    write_backup(file)
    archive = Archive(file)

    for table in archive.manifest.tables:
        connection.cursor().execute(f"DELETE FROM {table.name}")
    assert not any(contents().values())
    for table in archive.manifest.tables:
        for rows in archive.batches_of(table):
            sql.insert(archive.models[table.name], list(table.columns), rows)

    assert contents() == before


def test_deleting_a_project_empties_every_table_of_its_rows_without_reading_them(db):
    one_row_in_each_table()
    expected = contents()
    deleted = one_row_in_each_table()
    expected |= {model: contents()[model] for model in OUTSIDE_PROJECTS}

    with CaptureQueriesContext(connection) as queries:
        delete_project(deleted[Project])

    connection.check_constraints()
    assert contents() == expected
    reads = [one["sql"] for one in queries if one["sql"].startswith("SELECT")]
    assert all("runs_project" in one or "advisory" in one for one in reads)


def test_every_model_leads_to_a_project_or_is_known_to_be_outside_them():
    assert {model for model in MODELS if not project_rows(model)} == OUTSIDE_PROJECTS
    for model in OUTSIDE_PROJECTS:
        keys = [field for field in model._meta.concrete_fields if field.is_relation]
        assert all(key.related_model in OUTSIDE_PROJECTS for key in keys)


@pytest.fixture
def new_model():
    def define(**fields):
        meta = type("Meta", (), {"app_label": "runs"})
        return type("Added", (models.Model,), {"__module__": __name__, "Meta": meta, **fields})

    with isolate_apps("runs"):
        yield define


def test_a_new_model_is_deleted_with_its_project_by_any_of_its_optional_keys(new_model):
    model = new_model(
        run=models.ForeignKey(Run, models.CASCADE, null=True, related_name="+"),
        project=models.ForeignKey(Project, models.CASCADE, null=True, related_name="+"),
    )

    assert project_rows(model) == (
        '"run_id" IN (SELECT "id" FROM "runs_run" WHERE "project_id" = %(project)s)'
        ' OR "project_id" = %(project)s'
    )


def test_a_field_of_a_new_type_stops_a_backup_and_says_what_to_add(new_model):
    with pytest.raises(TypeError, match="add DurationField to"):
        tables.columns_of(new_model(took=models.DurationField()))


def test_a_key_to_a_table_that_is_not_backed_up_stops_a_backup(new_model):
    key = models.ForeignKey(apps.get_model("auth.Group"), models.CASCADE, related_name="+")

    with pytest.raises(TypeError, match="backups leave out"):
        tables.columns_of(new_model(group=key))


@pytest.mark.parametrize("options", [{}, {"default": 1}, {"null": True, "default": 1}])
def test_a_raw_insert_refuses_columns_that_omit_a_field_with_a_value(new_model, options):
    model = new_model(old=models.IntegerField(), added=models.IntegerField(**options))

    with pytest.raises(TypeError, match="Add added to the columns"):
        sql.insert(model, ["old"], [[1]])
