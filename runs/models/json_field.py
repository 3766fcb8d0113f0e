"""A JSON column that reads alike from both databases.

PostgreSQL's jsonb writes 1e22 out in digits, and a backup carries those to SQLite. Python's json
reads them as an integer of over 64 bits, which orjson cannot write. orjson reads them as a float.
"""

from typing import Any

import orjson
from django.db import models
from psycopg.types.json import set_json_loads

# For `runs.models.sql.fetch`, whose rows do not pass through their fields.
set_json_loads(orjson.loads)


class JSONField(models.JSONField):
    """For whole values that may hold users' numbers."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return None if value is None else orjson.loads(value)

    def deconstruct(self) -> Any:
        """The column is Django's own. Told of another class, SQLite would copy the whole table."""
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.JSONField", args, kwargs
