"""The builder's baseline where nobody chose one. It is kept while the filters keep its runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from django.http import QueryDict

from runs.analysis.spec import Spec
from runs.analysis.wording import variant_name
from runs.catalog import filter_for, select
from runs.jsontext import storable
from runs.models import Project
from runs.web.value_lists import BASELINE, ValueList

#: The form's hidden fields: the default so far, and what its control showed.
_DEFAULT, _SHOWN = "default_baseline", "shown_baseline"


def defaults_in(query: QueryDict, spec: Spec) -> dict[str, str]:
    """By key, the default of the page before, unless its control has been changed since."""
    sent, shown = _by_key(query.getlist(BASELINE)), _by_key(query.getlist(_SHOWN))
    return {
        key: value
        for key, value in _by_key(query.getlist(_DEFAULT)).items()
        if key in spec.by and spec.against != "previous"
        if key not in sent or sent[key] == shown.get(key, value)
    }


def with_defaults(project: Project, spec: Spec, defaults: Mapping[str, str]) -> Spec:
    """The baseline has those of `defaults` that the filters leave runs for."""
    baseline = {key: value for key, value in spec.baseline.items() if key not in defaults}
    for key, value in defaults.items():
        wanted = baseline | {key: value}
        if select(project, [*spec.filter, *(filter_for(*one) for one in wanted.items())]).count():
            baseline = wanted
    return replace(spec, baseline={key: baseline[key] for key in spec.by if key in baseline})


def query_of(defaults: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(_DEFAULT, f"{key}={value}") for key, value in defaults.items()]


def hidden_fields(
    spec: Spec, defaults: Mapping[str, str], lists: Sequence[ValueList]
) -> list[tuple[str, str]]:
    """A lone variant is compared with nothing, so it does not become the default."""
    fields = []
    for one in lists:
        if not one.options or (one.key in spec.baseline and one.key not in defaults):
            continue
        chosen = next((option.value for option in one.options if option.is_chosen), None)
        # A short list is a <select>, which shows its first option if none is chosen.
        shown = chosen or ("" if one.is_long else one.options[0].value)
        default = shown
        if one.key in defaults and (one.value_count < 2 or not chosen):
            default = f"{one.key}={defaults[one.key]}"
        if default:
            fields += [(_DEFAULT, default), (_SHOWN, shown or f"{one.key}=")]
    return fields


def change_notice(defaults: Mapping[str, str], answered: Spec) -> str:
    now = answered.baseline
    before = {key: defaults.get(key, value) for key, value in now.items()}
    if before == now:
        return ""
    return (
        f"The baseline changed to {variant_name(now)}, "
        f"because the filters leave out {variant_name(before)}."
    )


def _by_key(entries: Iterable[str]) -> dict[str, str]:
    return dict(storable(one).partition("=")[::2] for one in entries)
