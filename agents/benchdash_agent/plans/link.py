"""The comparison that a plan ends with."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import quote, urlencode

from benchdash_agent.plans.model import Plan
from benchdash_agent.server import COMPARISON, Server, ServerError


def permalink(server: Server, plan: Plan, experiment: str) -> str:
    """A frozen comparison of the variants, or '' if this token may not make one."""
    if not plan.by or server.config.missing():
        return ""
    spec = {
        "by": plan.by,
        "baseline": {key: plan.baseline.traits[key] for key in plan.by},
        "filter": [_filter(experiment)],
    }
    with suppress(ServerError):
        return str(server.post(server.project_path("comparisons"), spec, COMPARISON)["url"])
    return ""


def live_link(server: Server, plan: Plan, experiment: str) -> str:
    """A page that compares whatever has arrived by the time it is opened."""
    config = server.config
    project = f"{config.url or '$BENCHDASH_URL'}/p/{quote(config.project) or 'PROJECT'}"
    query = [("by", key) for key in plan.by]
    query += [("baseline", f"{key}={plan.baseline.traits[key]}") for key in plan.by]
    return f"{project}/compare/?{urlencode([*query, ('filter', _filter(experiment))])}"


def _filter(experiment: str) -> str:
    return (
        f'experiment="{experiment}"'
        if re.search(r"[,*]", experiment)
        else f"experiment={experiment}"
    )
