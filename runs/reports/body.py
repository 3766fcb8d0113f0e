from runs.reports.page import answer_of, body_of  # noqa: F401  # FORWARD
