"""Comparisons as cards: a thumbnail of the grid, the headline, and whether it is outdated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models.functions import Length
from django.utils.safestring import SafeString, mark_safe

from runs.analysis.geomeans import parse_document
from runs.analysis.thumbnail import Thumbnail, thumbnail_of
from runs.analysis.wording import title_of
from runs.compare.lifecycle import is_outdated
from runs.models import Comparison
from runs.reports.grid import shade_of

#: A list reads no document larger than this.
SMALL_DOCUMENT_BYTES = 200_000


@dataclass(frozen=True, slots=True)
class Card:
    comparison: Comparison
    title: str
    #: The headline; the finding, if 0.1.0 stored a large document; empty until it is done.
    sentence: str
    thumbnail: SafeString
    is_outdated: bool


def cards_of(comparisons: Iterable[Comparison]) -> list[Card]:
    """Their documents need not be loaded."""
    comparisons = list(comparisons)
    older = _small_documents([one.pk for one in comparisons if one.finding and not one.headline])
    cards = []
    for one in comparisons:
        sentence, thumbnail = one.headline or one.finding, one.thumbnail
        if one.pk in older:
            document = parse_document(older[one.pk])
            sentence, thumbnail = document["headline"], thumbnail_of(document)
        title = title_of(one.title, one.request["by"])
        cards.append(Card(one, title, sentence, _picture(thumbnail), is_outdated(one)))
    return cards


def _small_documents(ids: list[int]) -> dict[int, bytes]:
    found = Comparison.objects.filter(pk__in=ids).alias(size=Length("document"))
    return dict(found.filter(size__lt=SMALL_DOCUMENT_BYTES).values_list("pk", "document"))  # type: ignore[arg-type]


def _picture(thumbnail: Thumbnail | None) -> SafeString:
    """As in the grid, a proven change fills its spot and one that is only measured is a bar."""
    if not thumbnail:
        return mark_safe("")
    paths = defaultdict(list)
    for y, line in enumerate(thumbnail):
        for x, spot in enumerate(line):
            if spot:
                shade = shade_of(*spot)
                is_bar = shade.kind == "hint" and shade.hue
                paths["" if is_bar else str(shade)].append(f"M{x} {y}h.92v.9h-.92z")
                if is_bar:
                    width = round(0.18 * shade.depth, 2)
                    paths[str(shade)].append(f"M{x + 0.92:g} {y + 0.55:g}h-{width}v.35h{width}z")
    drawn = "".join(f'<path class="{name}" d="{"".join(paths[name])}"/>' for name in sorted(paths))
    return mark_safe(
        f'<svg class="thumbnail" viewBox="0 0 {len(thumbnail[0])} {len(thumbnail)}" '
        f'preserveAspectRatio="none" aria-hidden="true">{drawn}</svg>'
    )
