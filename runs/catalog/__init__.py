"""Finding runs: filters, facets, pages and the plain tuples that comparisons read.

selection = select(project, ["pti=on", "threads>=8"])
selection.count(), selection.facets(), selection.groups(), selection.rows("key", "values")
page_of(selection, limit=100).records
"""

from runs.catalog.filters import Filter, filter_for, parse_filter
from runs.catalog.index import Catalog, Group, catalog_of
from runs.catalog.paging import Page, page_of, stream
from runs.catalog.records import RunRecord, detail_of, details_of, record_of
from runs.catalog.selection import Facet, Selection, select

__all__ = [
    "Catalog", "Facet", "Filter", "Group", "Page", "RunRecord", "Selection", "catalog_of",
    "detail_of", "details_of", "filter_for", "page_of", "parse_filter", "record_of", "select",
    "stream",
]  # fmt: skip
