"""A database whose transactions are real, and which a second connection can use."""

import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from django.db import connection, connections

from tests.support.processes import program


@contextmanager
def shared_database(folder):
    """Inside `transactional_db`. Gives a function that calls another on a second connection.

    SQLite's test database is in memory, where readers and writers block each other, so a file
    stands in for it.
    """
    usual, settings = connections["default"], connections.settings["default"]
    if usual.vendor == "sqlite":
        path = str(folder / "shared.sqlite3")
        save_database(path)
        connections.settings["default"] = {**settings, "NAME": path}
        connections["default"] = connections.create_connection("default")
    with ThreadPoolExecutor(1) as thread:
        try:
            yield lambda action: thread.submit(action).result(timeout=30)
        finally:
            thread.submit(connections.close_all)
            if usual.vendor == "sqlite":
                connection.close()
                connections.settings["default"], connections["default"] = settings, usual


def save_database(path):
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(path)) as copy:
            connection.connection.backup(copy)
    else:
        _run("pg_dump", "--format=custom", f"--file={path}")


def restore_database(path):
    """As an administrator would, while our own connection stays open."""
    if connection.vendor == "sqlite":
        name = connection.settings_dict["NAME"]
        with closing(sqlite3.connect(path)) as copy, closing(sqlite3.connect(name)) as live:
            copy.backup(live)
    else:
        _run("pg_restore", "--clean", "--single-transaction", path)


def _run(name, *arguments):
    url = "postgres://{USER}@{HOST}:{PORT}/{NAME}".format(**connection.settings_dict)
    subprocess.run([program(name, "postgresql"), f"--dbname={url}", *arguments], check=True)
