"""How a reader looks at a comparison, and where they may go from it. Neither changes a figure."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args
from urllib.parse import urlencode

from runs.analysis.spec import Spec
from runs.compare.spec import choice
from runs.reports.grid import Show

Layout = Literal["auto", "across", "inside", "stacked", "map"]


@dataclass(frozen=True, slots=True)
class View:
    show: Show = "change"
    order: Literal["name", "worst"] = "name"
    #: Variants side by side, side by side under each column, one below another, or a heat map.
    layout: Layout = "auto"
    #: Of several metrics, the only one in the grid and the one in the charts.
    only: str = ""
    plot: str = ""
    #: A very large grid is cut short unless its reader asks for all of it.
    length: Literal["auto", "all"] = "auto"

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> "View":
        """Other parameters are ignored, since chat and mail programs add their own to a link."""
        return cls(
            show=choice("show", query.get("show") or "change", ("change", "ratio", "value")),
            order=choice("order", query.get("order") or "name", ("name", "worst")),
            layout=choice("layout", query.get("layout") or "auto", get_args(Layout)),
            only=query.get("only", ""),
            plot=query.get("plot", ""),
            length=choice("length", query.get("length") or "auto", ("auto", "all")),
        )

    def pairs(self) -> list[tuple[str, str]]:
        """The parameters that are not at their default."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return [(field.name, value) for field, value in values if value != field.default]

    def address(self, page: str, **changes: Any) -> str:
        """`page`, which may have a query string already, seen in this way."""
        query = urlencode(replace(self, **changes).pairs())
        return f"{page}{'&' if '?' in page else '?'}{query}" if query else page


VIEW_PARAMETERS = tuple(field.name for field in fields(View))


def builder_query(spec: Spec) -> str:
    """The builder's test is `auto` unless its address names another; the API's is Welch."""
    query = replace(spec, test=Spec(()).test).as_query()
    return query if spec.test == "auto" or not spec.by else f"{query}&test={spec.test}"


@dataclass(frozen=True, slots=True)
class Links:
    """What is left empty is not offered: an export has no links, and an outsider only two."""

    #: The page itself, without the view.
    page: str = ""
    #: The comparison's own address, under which its cells are.
    comparison: str = ""
    #: The project's builder and the question to vary there, for those who may read the project.
    builder: str = ""
    question: Spec | None = None
    may_acknowledge: bool = False
    #: On a permalink: the `against` of its spec, and the other one where that is being shown.
    asked_against: str = ""
    switched_to: str = ""

    def ask(self, spec: Spec) -> str:
        return f"{self.builder}?{builder_query(spec)}" if self.builder else ""

    def vary(self, **changes: Any) -> str:
        return self.ask(replace(self.question, **changes)) if self.question else ""

    def cell(self, index: int) -> str:
        return self.under(f"/cells/{index}/") if self.comparison else ""

    def under(self, path: str, **query: str) -> str:
        """An address below the comparison's, which shows the same one of its two documents."""
        query |= {"against": self.switched_to} if self.switched_to else {}
        return self.comparison + path + (f"?{urlencode(query)}" if query else "")

    def against(self, reference: str) -> str:
        """A permalink has both answers, and the builder asks anew."""
        if not self.asked_against:
            return self.vary(against=reference)
        return self.comparison + f"?against={reference}" * (reference != self.asked_against)
