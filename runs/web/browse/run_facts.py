"""A run's figures and dimensions, arranged for reading."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

from runs import metrics
from runs.analysis.wording import change
from runs.catalog import RunRecord, filter_for
from runs.dimensions import DATABASE_FACTS, HOST_FACTS
from runs.models import Project, Run
from runs.models.run import run_url, unpack_values
from runs.web.browse.columns import in_reading_order
from runs.web.snippets import with_query

_REPEATS = 12
#: Each section, and whether it is open when the page loads.
_SECTIONS = {
    "Workload and labels": True,
    "Host": True,
    "Database": True,
    "Mitigations": False,
    "Database settings": False,
    "Load generator": False,
}
_PREFIXES = {
    "mitigation": "Mitigations",
    "setting": "Database settings",
    "client": "Load generator",
}


@dataclass(frozen=True, slots=True)
class Measurement:
    name: str
    value: float
    unit: str
    sd: float | None


@dataclass(frozen=True, slots=True)
class Dimension:
    key: str
    value: str
    #: The list of the runs that share it.
    url: str
    is_label: bool
    evidence: str


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    is_open: bool
    dimensions: list[Dimension]


@dataclass(frozen=True, slots=True)
class Repeat:
    id: str
    url: str
    value: float
    #: Against the median of those listed.
    change: str


def measurements_of(record: RunRecord, project: Project) -> dict[str, Measurement]:
    """The tool's own results, then the costs per operation."""
    described = {name: metrics.describe(name, project.metrics) for name in record.metrics}
    ordered = sorted(described.items(), key=lambda pair: bool(pair[1] and pair[1].is_cost))
    return {
        name: Measurement(name, record.metrics[name], one.unit if one else "", record.sd.get(name))
        for name, one in ordered
    }


def sections_of(record: RunRecord, project: Project, evidence: Mapping[str, str]) -> list[Section]:
    sections = {title: Section(title, is_open, []) for title, is_open in _SECTIONS.items()}
    values, labels = record.group.dimensions, record.group.labels
    for key in in_reading_order(values):
        is_label = labels.get(key) == values[key]
        url = runs_url(project, key, values[key])
        reason = "" if is_label else evidence.get(key, "")
        sections[_section_of(key)].dimensions.append(
            Dimension(key, values[key], url, is_label, reason)
        )
    return [section for section in sections.values() if section.dimensions]


def repeats_of(record: RunRecord) -> list[Repeat]:
    """The run among its neighbours in time that have the same dimensions, if it has any."""
    names = record.group.metrics
    if not (metric := metrics.headline(names)):
        return []
    alike = Run.objects.filter(bucket=record.group.id).values_list("key", "values")
    later = list(alike.filter(pk__gt=record.pk).order_by("pk")[: _REPEATS // 2])
    earlier = list(alike.filter(pk__lte=record.pk).order_by("-pk")[: _REPEATS - len(later)])
    values = {
        bytes(key).hex(): unpack_values(names, packed)[metric]
        for key, packed in (*reversed(earlier), *later)
    }
    if len(values) < 2:
        return []
    middle = median(values.values())
    return [
        Repeat(id, run_url(id), value, change(value / middle if middle > 0 else None))
        for id, value in values.items()
    ]


def runs_url(project: Project, key: str, value: str) -> str:
    return with_query(f"{project.get_absolute_url()}runs/", [("filter", filter_for(key, value))])


def _section_of(key: str) -> str:
    if key in HOST_FACTS:
        return "Host"
    if key in DATABASE_FACTS:
        return "Database"
    prefix, dot, _ = key.partition(".")
    return _PREFIXES[prefix] if dot and prefix in _PREFIXES else "Workload and labels"
