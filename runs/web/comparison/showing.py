"""What the permalink and the builder both show of a comparison."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import orjson

from runs.access.rights import Right
from runs.analysis.spec import Spec
from runs.compare import lifecycle
from runs.models import Comparison, Project
from runs.reports.body import body_of
from runs.reports.view import Links, View
from runs.web.snippets import with_query

#: The pages of documents up to this size are kept, which bounds the memory that they take.
_KEPT_BYTES = 500_000


def builder_url(project: Project) -> str:
    return f"{project.get_absolute_url()}compare/"


def question_url(comparison: Comparison) -> str:
    """The builder, asking the same of today's runs."""
    return f"{builder_url(comparison.project)}?{lifecycle.spec_of(comparison).as_query()}"


def shown(comparison: Comparison, view: View, page: str, rights: Right) -> dict[str, Any]:
    """What `comparison/result.html` takes. `page` is the address that the view is added to."""
    builder = builder_url(comparison.project) if Right.READ in rights else ""
    may_edit = Right.EDIT in rights
    context: dict[str, Any] = {"comparison": comparison, "may_edit": may_edit}
    if comparison.document is None:
        return context | {"question_url": builder and question_url(comparison)}
    links = Links(page, comparison.get_absolute_url(), builder, may_acknowledge=may_edit)
    render = _kept if len(comparison.document) <= _KEPT_BYTES else _rendered
    return context | render(
        bytes(comparison.document), orjson.dumps(comparison.request), view, links
    )


def _rendered(frozen: bytes, request: bytes, view: View, links: Links) -> dict[str, Any]:
    """It depends on its arguments alone, so what is kept can be neither stale nor another's."""
    document = orjson.loads(frozen)
    question = lifecycle.as_answered(Spec.from_json(orjson.loads(request)), document)
    body = body_of(
        document,
        view,
        replace(links, question=question) if links.builder else links,
        lambda metric, chart: with_query(
            f"{links.comparison}/charts/{chart.name}.json", [("metric", metric)]
        ),
    )
    answered = Spec.from_json(document["spec"])
    return {"body": body, "question_url": links.ask(question), "answered": answered}


_kept = lru_cache(maxsize=32)(_rendered)
