"""Several uploads from one request, in order. New runs from agents share a transaction."""

from collections.abc import Iterable, Iterator, Sequence

from runs.ingest.delivery import Delivery, is_large
from runs.ingest.receive import Ingestion, Receipt, ingest, store_if_new
from runs.limits import MIB
from runs.models import Project
from runs.problems import Refusal

#: Uploads that wait for their transaction are stored once reading them has taken this much.
_MEMORY = 64 * MIB


def ingest_each(
    project: Project, deliveries: Iterable[Delivery | Refusal], *, sender: str = ""
) -> Iterator[Receipt | Refusal]:
    """What `ingest` would return or raise for each. A refusal that is given is passed on."""
    waiting: list[Ingestion] = []
    for delivery in deliveries:
        read = _read_if_small(project, delivery, sender)
        if isinstance(read, Ingestion) and read.is_one_execution:
            waiting.append(read)
            if sum(one.read.reading.memory for one in waiting) > _MEMORY:
                yield from _together(project, waiting, sender)
                waiting = []
        else:
            yield from _together(project, waiting, sender)
            waiting = []
            yield _alone(project, read, sender)
    yield from _together(project, waiting, sender)


def _read_if_small(
    project: Project, delivery: Delivery | Refusal, sender: str
) -> Ingestion | Delivery | Refusal:
    if isinstance(delivery, Refusal) or is_large(delivery):
        return delivery
    try:
        return Ingestion(project, delivery, sender, dry_run=False)
    except Refusal as refusal:
        return refusal


def _together(
    project: Project, ingestions: Sequence[Ingestion], sender: str
) -> Sequence[Receipt | Refusal]:
    receipts = store_if_new(ingestions) if len(ingestions) > 1 else []
    return receipts or [_alone(project, one, sender) for one in ingestions]


def _alone(
    project: Project, read: Ingestion | Delivery | Refusal, sender: str
) -> Receipt | Refusal:
    try:
        if isinstance(read, Delivery):
            return ingest(project, read, sender=sender)
        return read if isinstance(read, Refusal) else read.receipt()
    except Refusal as refusal:
        return refusal
