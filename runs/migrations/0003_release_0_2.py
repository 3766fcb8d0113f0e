import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.db.models.lookups
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import runs.models.ids


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0002_postgresql_storage"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "public_id",
                    models.CharField(
                        default=runs.models.ids.new_public_id, max_length=20, unique=True
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("kind", models.CharField(max_length=5)),
                ("at", models.TextField()),
                ("previous", models.TextField()),
                ("direction", models.CharField(max_length=6)),
                ("state", models.CharField(max_length=9)),
                ("detail", models.JSONField(default=dict)),
                ("is_withdrawn", models.BooleanField(default=False)),
                ("announced", models.JSONField(default=list)),
                ("triage", models.CharField(default="open", max_length=11)),
                ("note", models.TextField(blank=True)),
                ("link", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9._-]{0,63}\\Z",
                                "A channel's name is up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or a digit.",
                            )
                        ],
                    ),
                ),
                ("url", models.TextField()),
                ("service", models.CharField(max_length=100)),
                ("last_sent_at", models.DateTimeField(null=True)),
                ("last_error", models.TextField(blank=True)),
                ("last_error_at", models.DateTimeField(null=True)),
                ("failures_in_a_row", models.IntegerField(default=0)),
                ("paused_until", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Copy",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("position", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Demotion",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Experiment",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "public_id",
                    models.CharField(
                        default=runs.models.ids.new_public_id, max_length=20, unique=True
                    ),
                ),
                ("key", models.BinaryField(unique=True)),
                ("name", models.TextField()),
                ("sent_host", models.TextField(blank=True)),
                ("filter", models.TextField(blank=True)),
                ("plan", models.JSONField(default=list)),
                ("question", models.JSONField(default=dict)),
                ("site", models.TextField(blank=True)),
                ("reported_state", models.CharField(default="running", max_length=10)),
                ("done", models.IntegerField(default=0)),
                ("failed", models.IntegerField(default=0)),
                ("total", models.IntegerField(default=0)),
                ("current", models.TextField(blank=True)),
                ("reason", models.TextField(blank=True)),
                ("has_unsent_runs", models.BooleanField(default=False)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expected_end_at", models.DateTimeField(null=True)),
                ("silent_at", models.DateTimeField(null=True)),
                ("process", models.CharField(blank=True, max_length=32)),
                ("sequence", models.IntegerField(default=0)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("queued_at", models.DateTimeField(null=True)),
                ("claimed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="FormerName",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.CharField(max_length=64, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="HistoryJob",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=20, unique=True)),
                ("request", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("queued_at", models.DateTimeField(null=True)),
                ("claimed_at", models.DateTimeField(null=True)),
                ("is_finished", models.BooleanField(default=False)),
                ("error", models.JSONField(null=True)),
                ("document", models.BinaryField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("title", models.TextField()),
                ("text", models.TextField()),
                ("link", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("abandoned", "Abandoned"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("failures", models.IntegerField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("queued_at", models.DateTimeField(null=True)),
                ("claimed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BinaryField(unique=True)),
                ("compressed", models.BinaryField()),
                ("stack_count", models.IntegerField()),
                ("cpu_s", models.FloatField(null=True)),
                ("duration_s", models.FloatField(null=True)),
                ("sender", models.CharField(blank=True, max_length=200)),
                ("received_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="ProjectChannel",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("for_experiments", models.BooleanField(default=False)),
            ],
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
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("page", models.CharField(max_length=64)),
                ("reply", models.BinaryField(null=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Superseded",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("key", models.BinaryField()),
                ("aliases", models.JSONField(default=list)),
                ("excluded", models.BooleanField(default=False)),
                ("curation", models.JSONField(null=True)),
                ("copies", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "public_id",
                    models.CharField(
                        default=runs.models.ids.new_public_id, max_length=20, unique=True
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("filter", models.JSONField(default=list)),
                ("over", models.TextField(blank=True)),
                ("metric", models.JSONField(default=list)),
                ("split", models.JSONField(default=list)),
                ("margin", models.FloatField(default=0.02)),
                ("quiet_s", models.FloatField(default=7200.0)),
                ("channels", models.JSONField(default=list)),
                ("notify", models.JSONField(default=list)),
                ("site", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("silent_through", models.BigIntegerField(default=0)),
                ("edition", models.IntegerField(default=0)),
                ("revision", models.BigIntegerField(default=0)),
                ("progress", models.BinaryField(null=True)),
                ("summary", models.JSONField(default=dict)),
                ("overdue_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("queued_at", models.DateTimeField(null=True)),
                ("claimed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="run_by_experiment",
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="run_by_batch",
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
            name="frozen_procedure",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="comparison",
            name="frozen_profiles",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="comparison",
            name="headline",
            field=models.TextField(blank=True, default=""),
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
        migrations.AddField(
            model_name="comparison",
            name="profiled_cells",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="comparison",
            name="shares_profiles",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="comparison",
            name="switched_document",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="comparison",
            name="thumbnail",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="commit_range_url",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="project",
            name="commit_url",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="run",
            name="first_interval",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="has_copies_recorded",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="token",
            name="project",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to="runs.project",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    models.Q(("experiment", ""), _negated=True),
                    django.db.models.lookups.LessThanOrEqual(
                        django.db.models.functions.text.Length("experiment"), 600
                    ),
                ),
                fields=["project", "experiment"],
                name="run_by_experiment",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    django.db.models.lookups.GreaterThan(
                        django.db.models.functions.text.Length("experiment"), 600
                    )
                ),
                fields=["project"],
                name="run_with_long_experiment",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    models.Q(("batch", ""), _negated=True),
                    django.db.models.lookups.LessThanOrEqual(
                        django.db.models.functions.text.Length("batch"), 600
                    ),
                ),
                fields=["project", "batch"],
                name="run_by_batch",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    django.db.models.lookups.GreaterThan(
                        django.db.models.functions.text.Length("batch"), 600
                    )
                ),
                fields=["project"],
                name="run_with_long_batch",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("first_interval__isnull", False)),
                fields=["project", "first_interval"],
                name="run_by_first_interval",
            ),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(
                condition=models.Q(("has_copies_recorded", False)),
                fields=["project"],
                name="upload_without_copies",
            ),
        ),
        migrations.AddConstraint(
            model_name="token",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("project__isnull", False), ("user__isnull", True)),
                    models.Q(("project__isnull", True), ("user__isnull", False)),
                    _connector="OR",
                ),
                name="token_of_project_or_user",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="comparison",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="runs.comparison",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="alerts",
                to="runs.project",
            ),
        ),
        migrations.AddField(
            model_name="copy",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="runs.run",
            ),
        ),
        migrations.AddField(
            model_name="copy",
            name="upload",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.upload"
            ),
        ),
        migrations.AddField(
            model_name="demotion",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.project"
            ),
        ),
        migrations.AddField(
            model_name="demotion",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="comparison",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="runs.comparison",
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="experiments",
                to="runs.project",
            ),
        ),
        migrations.AddField(
            model_name="formername",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="former_names",
                to="runs.project",
            ),
        ),
        migrations.AddField(
            model_name="historyjob",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.project"
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="channel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="runs.channel",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="runs.project",
            ),
        ),
        migrations.AddField(
            model_name="profile",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.project"
            ),
        ),
        migrations.AddField(
            model_name="profile",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="profiles", to="runs.run"
            ),
        ),
        migrations.AddField(
            model_name="projectchannel",
            name="channel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="picks", to="runs.channel"
            ),
        ),
        migrations.AddField(
            model_name="projectchannel",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="channels",
                to="runs.project",
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="runs.project",
            ),
        ),
        migrations.AddField(
            model_name="superseded",
            name="upload",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.upload"
            ),
        ),
        migrations.AddField(
            model_name="watch",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="watches",
                to="runs.project",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="watch",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="runs.watch"
            ),
        ),
        migrations.AddConstraint(
            model_name="copy",
            constraint=models.UniqueConstraint(
                fields=("run", "upload"), name="one_copy_per_upload"
            ),
        ),
        migrations.AddConstraint(
            model_name="demotion",
            constraint=models.UniqueConstraint(
                fields=("project", "user"), name="one_demotion_per_project"
            ),
        ),
        migrations.AddIndex(
            model_name="experiment",
            index=models.Index(fields=["project", "started_at"], name="experiment_by_start"),
        ),
        migrations.AddIndex(
            model_name="experiment",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["due_at"],
                name="experiment_due",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("state", "waiting")), fields=["due_at"], name="message_waiting"
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                fields=("project", "key", "channel"), name="message_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="projectchannel",
            constraint=models.UniqueConstraint(
                fields=("project", "channel"), name="channel_is_picked_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                fields=("project", "number"), name="revision_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="watch",
            constraint=models.UniqueConstraint(
                fields=("project", "name"), name="watch_name_is_unique"
            ),
        ),
    ]
