"""How often the watch rule is wrong, by seeded simulation: `python -m benchmarks.watch_rule`."""

from collections import Counter

import numpy as np

from runs.stats.arrays import Floats
from runs.stats.series import NOISE_POINTS
from runs.stats.watch_rule import Move, WatchState, replay

CELLS, LOSS, LUCK = 48, 0.05, 0.005
#: Each lab has a full history, and is then judged on this many quiet nights.
NIGHTS = 10


def nights(chance: np.random.Generator, count: int, heavy_tails: bool = False) -> Floats:
    """Logarithms by cell and night: a noise of 1% x exp(0.5 z) a cell, and each night's luck."""
    noise, shape = 0.01 * np.exp(0.5 * chance.standard_normal((CELLS, 1))), (CELLS, count)
    draws = chance.standard_t(4, shape) / 2**0.5 if heavy_tails else chance.standard_normal(shape)
    return noise * draws + LUCK * chance.standard_normal(count)


def rates(labs: int, heavy_tails: bool) -> dict[str, tuple[float, ...]]:
    """By stage, percent of nights with a false report of a loss, and of losses found among one
    changed cell and among twelve."""
    chance, cells = np.random.default_rng(3), tuple(map(str, range(CELLS)))
    found: Counter[tuple[str, int]] = Counter()

    def losses(moves: list[Move], among: int = CELLS) -> int:
        return sum(not move.has_risen and int(move.cell) < among for move in moves)

    for _ in range(labs):
        points = nights(chance, NOISE_POINTS + NIGHTS, heavy_tails)
        past, coming = points[:, :NOISE_POINTS], points[:, NOISE_POINTS:]
        state = WatchState(cells, past, np.full(CELLS, NOISE_POINTS))
        for night in replay(state, [""] * NIGHTS, coming):
            found["suspected", 0] += losses(night.suspected) > 0
            found["confirmed", 0] += losses(night.confirmed) > 0
        for hit in (1, 12):
            lost = coming[:, :2] + np.log(1 - LOSS) * (np.arange(CELLS) < hit)[:, None]
            first, second = replay(state, ["", ""], lost)
            found["suspected", hit] += losses(first.suspected, hit)
            found["confirmed", hit] += losses(second.confirmed, hit)
    return {
        stage: tuple(100 * found[stage, hit] / labs / (hit or NIGHTS) for hit in (0, 1, 12))
        for stage in ("suspected", "confirmed")
    }


def main(labs: int = 2000) -> None:
    print("| Rule | Normal noise | Heavy tails (t, 4 d.f.) |\n|---|--:|--:|")
    columns = [rates(labs, heavy_tails) for heavy_tails in (False, True)]
    for stage in columns[0]:
        entries = ("{:.1f} / {:.0f} / {:.0f}".format(*column[stage]) for column in columns)
        print(f"| {stage.capitalize()} | {' | '.join(entries)} |")


if __name__ == "__main__":
    main()
