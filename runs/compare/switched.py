"""Ordered variants are frozen twice: against the baseline, and against the previous variant.

The one that was not asked for is the switched document. It has the same runs.
"""

import zlib
from copy import copy

import orjson

from runs.analysis.analysis import analyse
from runs.analysis.context import Context
from runs.analysis.document import Document
from runs.analysis.table import RunTable
from runs.compare.spec import choice, read_spec
from runs.models import Comparison
from runs.problems import Refusal

_OTHER = {"baseline": "previous", "previous": "baseline"}


def can_switch(document: Document) -> bool:
    return bool(document["steps"]) and not document["spec"]["last"]


def freeze_switched(document: Document, table: RunTable, context: Context) -> bytes | None:
    """`table` and `context` are those that gave `document`."""
    if not can_switch(document):
        return None
    spec = read_spec(document["spec"] | {"against": _OTHER[document["spec"]["against"]]})
    try:
        return zlib.compress(orjson.dumps(analyse(table, spec, context)[0]), 1)
    except Refusal:  # It has too many cells.
        return None


def asked_against(comparison: Comparison) -> str:
    """Release 0.1.0 had no choice."""
    return comparison.request.get("against") or "baseline"


def seen_against(comparison: Comparison, against: str | None) -> Comparison:
    """The comparison itself, or a copy with its switched document, which is only for reading."""
    asked = asked_against(comparison)
    if choice("against", against or asked, tuple(_OTHER)) == asked or comparison.document is None:
        return comparison
    if comparison.switched_document is None:
        raise Refusal(
            "invalid",
            f"This comparison has no figures against the {against}: they are kept for three or "
            "more ordered variants. Leave out `against`.",
        )
    switched = copy(comparison)
    switched.document = zlib.decompress(comparison.switched_document)
    # Profiles are attached to the places of the other document's cells.
    switched.profiled_cells = None
    return switched
