"""The runs behind a comparison, as they were: ids, values and dimensions, in a compact form.

Format 1 is one byte, 1, and then a zlib stream of: the header's length (four bytes, little-endian);
the header, in JSON; and the arrays that the header lists by name and numpy type, one after another.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import orjson

from runs.analysis.document import Values
from runs.stats.arrays import Indices, figures

if TYPE_CHECKING:
    from runs.analysis.arrangement import Arrangement

FORMAT = 1


class FrozenRun(TypedDict):
    id: str
    variant: Values
    row: Values
    column: Values
    experiment: str | None
    batch: str | None
    repetition: str | None
    #: A summary row stands for `n` runs, with these standard deviations.
    n: int
    sd: dict[str, float]
    #: The metrics compared, and those that the audit and the explanations used.
    metrics: dict[str, float]
    dimensions: Values


def freeze(layout: "Arrangement") -> bytes:
    table = layout.table
    sets = {}
    arrays: dict[str, np.ndarray] = {}
    for name, known, codes in (
        ("environment", table.environments, table.environment),
        ("case", table.cases, table.case),
    ):
        used, arrays[name] = np.unique(codes, return_inverse=True)
        sets[name] = [known.sets[index] for index in used.tolist()]
    fields = {key: table.fields[key] for key in ("experiment", "batch", "repetition")}
    arrays |= {"variant": layout.variants.codes, "row": layout.rows.codes}
    arrays |= {"column": layout.columns.codes, "n": table.n}
    arrays |= {key: coded.codes for key, coded in fields.items()}
    typed = {name: array.astype("<i4") for name, array in arrays.items()}
    typed |= {f"metrics:{name}": values.astype("<f8") for name, values in table.values.items()}
    typed |= {f"sd:{name}": values.astype("<f8") for name, values in table.sd.items()}
    typed["id"] = np.ascontiguousarray(table.ids).view(f"V{table.ids.shape[1]}")
    header = orjson.dumps(
        {
            "count": len(table),
            "arrays": [(name, array.dtype.str) for name, array in typed.items()],
            "values": {
                **sets,
                **{key: coded.values for key, coded in fields.items()},
                "variant": layout.variants.values,
                "row": layout.rows.values,
                "column": layout.columns.values,
            },
        }
    )
    parts = [len(header).to_bytes(4, "little"), header, *(one.tobytes() for one in typed.values())]
    return bytes([FORMAT]) + zlib.compress(b"".join(parts), 1)


@dataclass(frozen=True, slots=True)
class FrozenRuns:
    count: int
    #: What the codes in the array of the same name stand for.
    values: dict[str, Sequence[Any]]
    arrays: dict[str, np.ndarray]

    @classmethod
    def thaw(cls, frozen: bytes | memoryview) -> "FrozenRuns":
        if frozen[0] != FORMAT:
            raise ValueError(f"Frozen runs of format {frozen[0]} need a newer benchdash.")
        data = zlib.decompress(frozen[1:])
        offset = 4 + int.from_bytes(data[:4], "little")
        header, arrays = orjson.loads(data[4:offset]), {}
        for name, kind in header["arrays"]:
            arrays[name] = np.frombuffer(data, kind, header["count"], offset)
            offset += arrays[name].nbytes
        return cls(header["count"], header["values"], arrays)

    def find(self, variant: Values, row: Values, column: Values, metric: str) -> Indices:
        found = np.isfinite(self.arrays[f"metrics:{metric}"])
        for name, wanted in (("variant", variant), ("row", row), ("column", column)):
            found &= self.arrays[name] == self.values[name].index(wanted)
        return np.flatnonzero(found)

    def runs(self, chosen: Indices | slice) -> list[FrozenRun]:
        arrays = {name: array[chosen] for name, array in self.arrays.items()}
        runs: list[Any] = [
            {"id": key.hex(), "n": n, "sd": {}, "metrics": {}}
            for key, n in zip(arrays["id"].tolist(), arrays["n"].tolist(), strict=True)
        ]
        for name, values in self.values.items():
            for run, code in zip(runs, arrays[name].tolist(), strict=True):
                run[name] = values[code] if code >= 0 else None
        for name, array in arrays.items():
            kind, _, metric = name.partition(":")
            for run, value in zip(runs, figures(array) if metric else (), strict=False):
                if value is not None:
                    run[kind][metric] = value
        for run in runs:
            run["dimensions"] = {**run.pop("case"), **run.pop("environment")}
        return runs
