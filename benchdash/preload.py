"""What a server or a worker does once, so that the processes forked from it start warm."""

import gc
from importlib import import_module

from django.db import connections

# An import makes millions of objects that live until it ends. At Python's usual threshold the
# collector keeps walking them.
_YOUNG_OBJECTS = 50_000


def prepare_to_fork() -> None:
    # These would otherwise delay each process's first comparison.
    import_module("runs.compare.compute")
    import_module("scipy.special")
    connections.close_all()
    gc.collect()
    # The collector writes to each object that it visits, which would copy the shared pages.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 20, 20)
