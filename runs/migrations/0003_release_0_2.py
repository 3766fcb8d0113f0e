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
    ]
