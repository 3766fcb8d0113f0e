"""Large uploads take turns. Reading one needs many times its size in memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from runs.ingest.delivery import Delivery
from runs.limits import MIB
from runs.problems import Busy
from runs.readers.archives import unpacks_beyond
from runs.slots import Slots

#: Unpacked, since a file may shrink to a thousandth when it is compressed.
_LARGE = 2 * MIB
#: A table of short rows needs far more memory than its bytes suggest.
_PER_LINE = 40

# A web process has sixteen threads, so this leaves some for everything else.
_slots = Slots(settings.LIMITS.large_uploads_at_once, may_wait=8)


@contextmanager
def turn_for(delivery: Delivery) -> Iterator[None]:
    if not unpacks_beyond((delivery.content, *delivery.parts.values()), _LARGE, _PER_LINE):
        yield
        return
    with _slots.take() as has_turn:
        if not has_turn:
            raise Busy(
                "busy",
                "Too many large uploads are waiting for their turn. Try again shortly, or ask the "
                "administrator to raise BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE.",
                limit="BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE",
                retry_after=10,
            )
        yield
