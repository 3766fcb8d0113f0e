from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0002_postgresql_storage"),
    ]

    operations = [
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
