from runs.compare.lifecycle import find_preview as find  # noqa: F401  # FORWARD
from runs.compare.lifecycle import preview_of  # noqa: F401  # FORWARD
from runs.compare.lifecycle import save_preview as save  # noqa: F401  # FORWARD
from runs.compare.lifecycle import wait_for_preview as settled  # noqa: F401  # FORWARD
