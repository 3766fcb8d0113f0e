import os
from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        connection_created.connect(reconnect_when_replaced)


def reconnect_when_replaced(connection: Any, **_: Any) -> None:
    """A connection to SQLite would go on using a file that has been deleted and replaced.

    Django asks `is_usable` before the first query of each request and task.
    """
    if connection.vendor != "sqlite" or connection.is_in_memory_db():
        return
    path = connection.settings_dict["NAME"]
    opened = os.stat(path)

    def is_usable() -> bool:
        try:
            return os.path.samestat(opened, os.stat(path))
        except OSError:
            # Connecting now would make an empty database where the other is about to be put.
            return True

    connection.is_usable = is_usable
