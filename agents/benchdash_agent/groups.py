"""Several entries of the spool, sent in one request."""

from __future__ import annotations

import base64
import json
import threading
from contextlib import ExitStack, suppress
from typing import Any, Callable, Iterable, Mapping

from benchdash_agent.server import Server, ServerError
from benchdash_agent.spool import Entry, Unreadable
from benchdash_agent.uploading import RECEIPT, encoded_query, plain_name
from benchdash_agent.values import has_shape

#: In base64, these bytes stay under the 1 MB that proxies often allow.
_MOST_ENTRIES, _MOST_BYTES = 100, 600_000
_STORED = {**RECEIPT, "id": str, "files": [dict]}


class Group(ExitStack):
    """The first of some entries that are finished, small and for one project.

    They are claimed until the group is closed.
    """

    def __init__(
        self, entries: Iterable[Entry], project_of: Callable[[Mapping[str, Any]], str]
    ) -> None:
        super().__init__()
        self.project = ""
        self.members: list[tuple[Entry, dict[str, Any]]] = []
        self._results: list[dict[str, Any]] = []
        self._error: ServerError | None = None
        self._uploads: list[dict[str, Any]] = []
        # Results of one machine have equal snapshots, which are sent once.
        self._places: dict[bytes, int] = {}
        self._room = _MOST_BYTES
        for entry in entries:
            if len(self.members) == _MOST_ENTRIES:
                break
            with ExitStack() as claim, suppress(OSError, Unreadable):
                if claim.enter_context(entry).claim() and self._add(entry, project_of):
                    self.enter_context(claim.pop_all())
                    continue
            break
        contents = [base64.b64encode(content).decode() for content in self._places]
        self._document = {"uploads": self._uploads, "contents": contents}

    def _add(self, entry: Entry, project_of: Callable[[Mapping[str, Any]], str]) -> bool:
        record = entry.read()
        self.project = self.project or project_of(record)
        if not (record["finished"] and self.project and self.project == project_of(record)):
            return False
        parts = {"meta": json.dumps(record["meta"]).encode(), **entry.read_parts(_MOST_BYTES)}
        query = encoded_query(record["query"])
        self._room -= len(query) + sum(
            len(one) for one in parts.values() if one not in self._places
        )
        if "file" not in parts or self._room < 0:
            return False
        places = {
            name: self._places.setdefault(one, len(self._places)) for name, one in parts.items()
        }
        name = plain_name(record["filename"]).encode("utf-8", "replace").decode()
        self._uploads.append({"query": query, "name": name, "parts": places})
        self.members.append((entry, record))
        return True

    @property
    def has_start_times(self) -> bool:
        return all(record["meta"].get("started_at") for _, record in self.members)

    def send(self, server: Server) -> None:
        """Returns at once."""
        self._request = threading.Thread(target=self._post, args=(server,), daemon=True)
        self._request.start()

    def reply(self) -> tuple[list[dict[str, Any] | None], ServerError | None]:
        """Each member's receipt if it is stored and else None, and why the request failed."""
        self._request.join()
        if len(self._results) != len(self.members):
            return [None] * len(self.members), self._error
        found = [result.get("receipt", {}) for result in self._results]
        return [one if has_shape(one, _STORED) and one["id"] else None for one in found], None

    def _post(self, server: Server) -> None:
        path = server.project_path("uploads/several", self.project)
        try:
            self._results = server.post(path, self._document, {"results": [dict]})["results"]
        except ServerError as error:
            self._error = error
