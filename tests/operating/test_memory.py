import os
import platform

import pytest

from benchdash import memory
from benchmarks.machine import megabytes


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked to release")
def test_memory_freed_among_living_objects_goes_back_to_the_system():
    blocks = [b"x" * 50_000 for _ in range(1000)]
    kept = blocks[::50] + blocks[-1:]
    del blocks
    before = megabytes(os.getpid(), "VmRSS")

    memory.release_if_grown()

    assert megabytes(os.getpid(), "VmRSS") < before - 30
    assert set(kept) == {b"x" * 50_000}
