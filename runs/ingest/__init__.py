"""From an upload to stored runs, and every later change to them.

`receive` takes an upload through these stages:

1. request: `delivery`
2. parse: `parsing`, which gives `drafts`
3. deduplicate: `matching`, with `partial_logs`
4. store: `originals`, `rows` and `ledger`, and `corrections` if it replaces another upload

`several` does the same for a group of uploads.

Later changes are `curation`, `host_names`, `undo` and `reread`. Each is recorded by `changes`.
"""

from runs.ingest.delivery import Delivery
from runs.ingest.ledger import runs_changed
from runs.ingest.receive import Receipt, ingest, upload_committed

__all__ = ["Delivery", "Receipt", "ingest", "runs_changed", "upload_committed"]
