"""What else differs: the variants' dimensions side by side, differences first."""

from collections.abc import Sequence
from dataclasses import dataclass

from runs.analysis import wording
from runs.analysis.document import Document, EnvironmentEntry

_ROLES = {
    "compared": "compared",
    "differs": "differs",
    "mixed": "mixed within a cell",
    "varies": "varies",
    "same": "",
}


@dataclass(frozen=True, slots=True)
class Line:
    dimension: str
    role: str
    #: Whether it could account for a result, and the project has not said that it expects it.
    is_suspect: bool
    #: For each variant, or just one where they all agree.
    values: Sequence[str]


@dataclass(frozen=True, slots=True)
class Environment:
    unlike: Sequence[Line]
    #: What every run has in common.
    same: Sequence[Line]

    @classmethod
    def of(cls, document: Document) -> "Environment":
        lines = [_line(entry) for entry in document["environment"]]
        return cls([line for line in lines if line.role], [line for line in lines if not line.role])

    @property
    def has_suspects(self) -> bool:
        return any(line.is_suspect for line in self.unlike)


def _line(entry: EnvironmentEntry) -> Line:
    values = wording.value_lists(entry["values"], entry["more"])
    role, is_odd = _ROLES[entry["role"]], entry["role"] in ("differs", "mixed")
    if entry["role"] == "same":
        values = [value for value in values if value != wording.NO_VALUE][:1]
    return Line(
        entry["dimension"],
        f"{role}, expected" if is_odd and entry["acknowledged"] else role,
        is_odd and not entry["acknowledged"],
        values[:1] if len(set(values)) == 1 else values,
    )
