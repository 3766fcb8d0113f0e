"""A cell's differential profile as HTML, for its page and for the export."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import orjson
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from runs.analysis import wording
from runs.analysis.document import Document, place_keys, reference_of
from runs.compare.profiles import CellProfile
from runs.profiles.difference import Function

_LISTED, MOST_EXPORTED = 10, 20


def profile_html(document: Document, profile: CellProfile, *, is_named: bool = False) -> SafeString:
    """`is_named` puts the cell in the heading, for a page that shows several."""
    cell, found = document["cells"][profile["cells"][0]], profile["difference"]
    name = next(one["name"] for one in document["variants"] if one["variant"] == cell["variant"])
    place = wording.place_name(cell["row"] | cell["column"], place_keys(document))
    names = [document["variants"][reference_of(document, cell["variant"])]["name"], name]
    graph = {
        "names": names,
        "totals": [found["baseline_us_per_op"], found["us_per_op"]],
        "frames": [
            (one["depth"], one["name"], one["kernel"], one["baseline_share"], one["share"])
            for one in found["stacks"]
        ],
    }
    context = {
        "of": is_named and ", ".join(filter(None, (name, place))),
        "names": names,
        "is_timed": found["us_per_op"] is not None,
        "warnings": found["warnings"],
        "split": list(map(_row, found["split"])),
        "functions": list(map(_row, found["functions"][:_LISTED])),
        "graph": orjson.dumps(graph).decode(),
    }
    return render_to_string("profiles/difference.html", context)


def exported(document: Document, profiles: Iterable[CellProfile]) -> list[SafeString]:
    return [profile_html(document, one, is_named=True) for one in islice(profiles, MOST_EXPORTED)]


def _row(function: Function) -> dict[str, Any]:
    shares = [function["baseline_share"], function["share"]]
    before, after = function["baseline_us_per_op"], function["us_per_op"]
    if before is None or after is None:
        change = round(100 * (shares[1] - shares[0]), 1)
        size, figures = f"{abs(change):.1f} points", [(f"{share:.1%}", "") for share in shares]
    else:
        change = round(after - before, 9)
        size = wording.number(abs(change))
        figures = [
            (wording.number(time), f"{share:.0%}")
            for time, share in zip((before, after), shares, strict=True)
        ]
    sign, tone = ("+", "more") if change > 0 else ("\N{MINUS SIGN}", "less") if change else ("", "")
    return {**function, "figures": figures, "change": sign + size, "tone": tone}
