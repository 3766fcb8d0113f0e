from runs.background.dispatch import drop_queue, keep_one_free_of, recover  # noqa: F401  # FORWARD
from runs.compare.compute import COMPARISONS

work_on = COMPARISONS.work_on  # FORWARD
