import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0002_postgresql_storage"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("page", models.CharField(max_length=64)),
                ("reply", models.BinaryField(null=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="change",
            name="deleted",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="first_run_id",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="change",
            name="last_run_id",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="change",
            name="rename",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="run_ids",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="comparison",
            name="listed",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="comparison",
            name="pinned_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "number"), name="revision_is_unique")
                ],
            },
        ),
    ]
