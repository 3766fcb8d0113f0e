"""Lookups that every request makes, with their SQL compiled once.

Compiling a query with `select_related` costs the ORM more than the database takes to answer it.
"""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from django.db import connection, models

M = TypeVar("M", bound=models.Model)


class Finder(Generic[M]):
    """`Finder(Token, "digest", "project").get(x)` is, or None where that would raise,
    `Token.objects.select_related("project").get(digest=x)`."""

    def __init__(
        self, model: type[M], field: str, related: str = "", *, defer: Sequence[str] = ()
    ) -> None:
        self._related = related
        self._fields = [one for one in _fields(model) if one.name not in defer]
        self._related_fields: list[Any] = []
        source = model._meta.db_table
        if related:
            key: Any = model._meta.get_field(related)
            self._related_fields = _fields(key.related_model)
            source += f" LEFT JOIN {key.related_model._meta.db_table}"
            source += f" ON {_column(key)} = {_column(key.target_field)}"
        columns = ", ".join(map(_column, self._fields + self._related_fields))
        wanted = _column(model._meta.get_field(field))
        self._sql = f"SELECT {columns} FROM {source} WHERE {wanted} = %s"

    def get(self, value: Any) -> M | None:
        with connection.cursor() as cursor:
            cursor.execute(self._sql, [value])
            row = cursor.fetchone()
        if row is None:
            return None
        found = _instance(self._fields, row[: len(self._fields)], cursor.db)
        if self._related and getattr(found, f"{self._related}_id") is not None:
            related = _instance(self._related_fields, row[len(self._fields) :], cursor.db)
            setattr(found, self._related, related)
        return found


def _fields(model: type[models.Model]) -> list[Any]:
    return list(model._meta.concrete_fields)


def _column(field: Any) -> str:
    return f'{field.model._meta.db_table}."{field.column}"'


def _instance(fields: Sequence[Any], row: Sequence[Any], db: Any) -> Any:
    values = []
    for field, value in zip(fields, row, strict=True):
        column = field.cached_col
        for convert in db.ops.get_db_converters(column) + column.get_db_converters(db):
            value = convert(value, column, db)
        values.append(value)
    return fields[0].model.from_db(db.alias, [field.attname for field in fields], values)
