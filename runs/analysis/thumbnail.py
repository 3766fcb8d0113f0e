"""The first metric's cells in miniature. It is stored beside the document, for lists of cards."""

from runs.analysis.document import Cell, Document, Verdict

MOST_LINES, MOST_COLUMNS = 20, 32
#: Lines of a speedup and a verdict, or of None where there is no cell.
Thumbnail = list[list[tuple[float | None, Verdict] | None]]


def thumbnail_of(document: Document) -> Thumbnail:
    """Where several cells share a spot, it shows the one that changed most."""
    spec, metric = document["spec"], document["metrics"][0]["name"]
    cells = [cell for cell in document["cells"] if cell["metric"] == metric]
    variants = [one["variant"] for one in document["variants"]]
    variants = [variants[index] for index in document["order"]] or variants
    row, column, variant = (
        {frozenset(values.items()): place for place, values in enumerate(axis)}
        for axis in (document["rows"], document["columns"], variants)
    )
    is_wide = len(column) * (len(variants) - 1) > MOST_COLUMNS or not spec["columns"]
    spots = []
    for cell in cells:
        r, c = row[frozenset(cell["row"].items())], column[frozenset(cell["column"].items())]
        v = variant[frozenset(cell["variant"].items())]
        spots.append(((r, c), (v, 0)) if is_wide else ((r, 0), (v, c)))
    down = _squeezed({line for line, _ in spots}, MOST_LINES)
    across = _squeezed({place for _, place in spots}, MOST_COLUMNS)
    width, height = min(len(across), MOST_COLUMNS), min(len(down), MOST_LINES)
    lines: Thumbnail = [[None] * width for _ in range(height)]
    for (line, place), cell in sorted(
        zip(spots, cells, strict=True), key=lambda one: _size(one[1])
    ):
        speedup = cell["speedup"]
        lines[down[line]][across[place]] = (speedup and round(speedup, 4), cell["verdict"])
    return lines


def _squeezed(places: set[tuple[int, int]], most: int) -> dict[tuple[int, int], int]:
    room = min(len(places), most)
    return {place: index * room // len(places) for index, place in enumerate(sorted(places))}


def _size(cell: Cell) -> tuple[bool, float]:
    return cell["verdict"] in ("better", "worse"), abs((cell["speedup"] or 1) - 1)
