"""Checks that JSON from a server or a file has the fields that will be read from it."""

from __future__ import annotations

from typing import Any


def has_shape(value: Any, shape: Any) -> bool:
    """A shape is a type, a dict of the required keys' shapes, or a list of its items' shape."""
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            key in value and has_shape(value[key], inner) for key, inner in shape.items()
        )
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(item, shape[0]) for item in value)
    return type(value) is shape
