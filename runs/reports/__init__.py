"""One outline of a comparison, its writers, and the charts.

`outline` says what a report holds, in the `blocks` that every writer knows, and `grid` arranges
its cells. A writer is one module with `write(report: Report) -> str`: `page`, `fragment`,
`markdown`, `text`, `picture` and `spreadsheet`. It formats the document's figures, computing none.
"""
