"""Edit forms: reading them, finding conflicts, and answering one that succeeded.

Forms are sent by htmx, so that a refusal appears above them and what was typed is kept.
A form saves only what its user changed, and never overwrites a newer change unasked: the tag
`{% opened_with %}` puts a digest of each value into it, and the view locks its row and saves what
`changed_values` or `changed_in` returns.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django_htmx.http import HttpResponseClientRedirect

from runs.jsontext import storable
from runs.problems import Refusal

FIELD = "opened_with"


def posted_text(form: QueryDict, name: str, longest: int) -> str:
    text = storable(form.get(name, "")).replace("\r\n", "\n").strip()
    if len(text) > longest:
        raise Refusal("invalid", f"Shorten the {name} to {longest:,} characters.")
    return text


def go_to(request: HttpRequest, url: str, message: str) -> HttpResponse:
    messages.success(request, message)
    if "HX-Request" in request.headers:
        return HttpResponseClientRedirect(url)
    return HttpResponseRedirect(url, status=303)


@dataclass(frozen=True, slots=True)
class FieldConflict:
    label: str
    theirs: str
    yours: str


class EditConflict(Exception):
    """`runs.web.errors` shows both versions, and a button for each that sends the form again."""

    def __init__(
        self, clashes: list[FieldConflict], to_save_yours: str, to_keep_theirs: str
    ) -> None:
        self.clashes = clashes
        #: The values of `FIELD` that the two buttons send.
        self.to_save_yours, self.to_keep_theirs = to_save_yours, to_keep_theirs


def digests_of(values: Mapping[str, Any]) -> str:
    return urlencode({name: _digest(value) for name, value in values.items()})


def digests_of_form(form: BaseForm) -> str:
    """A form that is drawn again with its errors still counts from when it was first opened."""
    if form.is_bound:
        return form.data.get(FIELD, "")
    return digests_of({field.name: field.initial for field in form})


def changed_values(
    posted: Mapping[str, Any],
    typed: Mapping[str, Any],
    current: Mapping[str, Any],
    labels: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Those of `typed` to save. Raises EditConflict if someone else has changed one of them too."""
    now = {name: _digest(current[name]) for name in typed}
    opened = now | dict(parse_qsl(posted.get(FIELD, "")))
    sent = {name: _digest(value) for name, value in typed.items()}
    changed = [name for name in typed if sent[name] not in (opened[name], now[name])]
    if clashing := [name for name in changed if opened[name] != now[name]]:
        named = {name: name.capitalize() for name in clashing} | dict(labels or {})
        raise EditConflict(
            [
                FieldConflict(named[name], _text(current[name]), _text(typed[name]))
                for name in clashing
            ],
            to_save_yours=urlencode(opened | {name: now[name] for name in clashing}),
            to_keep_theirs=urlencode(opened | {name: sent[name] for name in clashing}),
        )
    return {name: typed[name] for name in changed}


def changed_in(form: BaseForm) -> dict[str, Any]:
    """The cleaned values to save, of a valid form whose initial values are the current ones."""
    changed = changed_values(
        form.data,
        typed={field.name: field.data for field in form},
        current={field.name: field.initial for field in form},
        labels={field.name: str(field.label) for field in form},
    )
    return {name: form.cleaned_data[name] for name in changed}


def _text(value: Any) -> str:
    """A browser sends every line break as CR LF, and views strip what they are sent."""
    return "" if value is None else "\n".join(str(value).strip().splitlines())


def _digest(value: Any) -> str:
    return hashlib.sha256(_text(value).encode()).hexdigest()[:16]
