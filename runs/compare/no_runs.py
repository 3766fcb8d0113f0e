"""Why filters select nothing."""

from collections.abc import Sequence

from runs.catalog.filters import parse_filter
from runs.catalog.selection import select
from runs.models import Project


def why_no_runs(project: Project, filters: Sequence[str]) -> str:
    """For filters that leave nothing to work with. "" if there are none, or there are no runs."""
    everything = select(project)
    if not filters or not everything.at_most():
        return ""
    for text in filters:
        if not select(project, [text]).count():
            one = parse_filter(text)
            is_named = one.operator == "=" and one.values
            remedy = everything.suggestion(one.key, one.values[0]) if is_named else ""
            return f"No run passes the filter {text[:100]}. {remedy}".strip()
    if select(project, filters).count():
        return "The runs that pass the filters are all excluded, or did not finish well."
    return "No run passes all of the filters."
