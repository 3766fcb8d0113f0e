from runs.reports.notes import render_markdown  # noqa: F401  # FORWARD
