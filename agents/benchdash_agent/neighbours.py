"""Which other files belong with a log, going by their paths. The agent and the server share it."""

from __future__ import annotations

import posixpath
import re

from benchdash_agent.patterns import without_compression

#: The reason that the server gives for finding no run in a file of labels.
HOLDS_LABELS = "It holds labels."
_STDOUT = re.compile(r"(?:(?<=std)|(?<=[._-])|^)out(?![a-z])(?!.*out(?![a-z]))")
_STDERR = re.compile(r"(?:std|[._-]|^)err(?![a-z])")


def stderr_path(path: str) -> str | None:
    """`a.err` for `a.out`, `a.stderr.log` for `a.stdout.log`, and so on."""
    folder, name = posixpath.split(path)
    other = _STDOUT.sub("err", name)
    return posixpath.join(folder, other) if other != name else None


def may_be_stderr(path: str) -> bool:
    return bool(_STDERR.search(posixpath.basename(path)))


def label_file_paths(path: str, option: str) -> list[str]:
    """Where `labels_from=option` looks for the labels of `path`, the nearest place last."""
    wanted = option.partition(":")[0]
    *folders, name = without_compression(path).split("/")
    if "*" in wanted:
        stems = (name, posixpath.splitext(name)[0])
        return ["/".join([*folders, wanted.replace("*", stem)]) for stem in dict.fromkeys(stems)]
    return ["/".join([*folders[:depth], wanted]) for depth in range(len(folders) + 1)]
