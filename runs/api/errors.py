from runs.api.base import error_response as handle  # noqa: F401  # FORWARD
