"""How long profiles of many distinct stacks take to read, to compare and to open."""

import random
import zlib
from functools import partial

import orjson

from benchmarks import report
from benchmarks.load import median_seconds
from runs.limits import Limits
from runs.profiles.difference import Difference, Recording, Side, difference
from runs.profiles.reading import read_profile


def folded(count: int, seed: int) -> bytes:
    """Distinct stacks of 10 to 30 frames, of which a few are common, as in a database server."""
    chance = random.Random(seed)
    stacks: dict[str, int] = {}
    while len(stacks) < count:
        depths = range(chance.randint(10, 30))
        frames = (f"Server::step_{at}_{int(chance.paretovariate(2.5))}" for at in depths)
        stacks[";".join(frames)] = int(chance.paretovariate(1.2))
    return "".join(f"{stack} {weight}\n" for stack, weight in stacks.items()).encode()


def _compared(*contents: bytes) -> Difference:
    sides = (Side("side", [Recording(read_profile(one, Limits()), 100.0)]) for one in contents)
    return difference(*sides)


def main(count: int = 50_000) -> None:
    contents = folded(count, 1), folded(count, 2)
    frozen = zlib.compress(orjson.dumps(_compared(*contents)), 3)
    report.table(f"Profiles of {count:,} distinct stacks")
    for name, work in {
        "Reading one": partial(read_profile, contents[0], Limits()),
        "Reading and comparing two, once for a comparison": partial(_compared, *contents),
        "Loading the frozen difference": lambda: orjson.loads(zlib.decompress(frozen)),
    }.items():
        report.row(name, f"{len(contents[0]) / 1e6:.0f} MB", median_seconds(work, 3, 1), "s")


if __name__ == "__main__":
    main()
