"""What an experiment's runs show so far: the comparison to make of them, and the failures."""

from dataclasses import dataclass

from runs.analysis.arrangement import in_order_of_trial
from runs.analysis.spec import Spec
from runs.catalog import select
from runs.catalog.paging import page_of
from runs.compare.spec import read_spec
from runs.models import RunDetail
from runs.models.experiment import Experiment
from runs.models.run import unpack_detail

MOST_FAILURES = 20
_MOST_VARIANTS = 8


@dataclass(frozen=True, slots=True)
class Failure:
    url: str
    description: str
    error: str


def stated_question(experiment: Experiment) -> Spec:
    return read_spec({**experiment.question, "filter": [experiment.filter]})


def question_of(experiment: Experiment) -> Spec | None:
    """The plan's own, or else by the likeliest dimension that varies. None if nothing does."""
    if experiment.question:
        return stated_question(experiment)
    facets = select(experiment.project, [experiment.filter]).facets(_MOST_VARIANTS)
    varying = {one.key for one in facets if 1 < one.value_count <= _MOST_VARIANTS}
    keys = in_order_of_trial(varying - {"workload", "threads", "tool"})
    if not keys:
        return None
    by = "variant" if "variant" in keys else keys[0]
    return read_spec({"by": [by], "filter": [experiment.filter], "test": "auto"})


def failures_of(experiment: Experiment) -> list[Failure]:
    """The newest of its runs that failed."""
    failed = select(experiment.project, [experiment.filter, "status=failed"])
    records = page_of(failed, limit=MOST_FAILURES, newest_first=True).records
    keys = [bytes.fromhex(record.id) for record in records]
    details = RunDetail.objects.filter(run__key__in=keys).values_list("run__key", "compressed")
    errors = {bytes(key).hex(): unpack_detail(packed).get("error") for key, packed in details}
    shown = dict.fromkeys(["workload", *experiment.question.get("by", ["variant"]), "threads"])
    return [
        Failure(
            record.url,
            " ".join(f"{k}={v}" for k in shown if (v := record.group.dimensions.get(k))),
            errors.get(record.id) or "",
        )
        for record in records
    ]
