"""An upload's patterns applied to its paths, or a refusal that says why they cannot be."""

from collections.abc import Sequence

from benchdash_agent.patterns import InvalidPattern, PathLabels, Patterns, examples
from runs.dimensions import FIELDS, LABEL_FIELDS
from runs.problems import Refusal

_RESERVED = frozenset(FIELDS) - {*LABEL_FIELDS, "started_at"}


class PathPattern:
    def __init__(self, texts: Sequence[str], stated: str) -> None:
        """`stated` is the option `pattern_depth`."""
        try:
            self._patterns = Patterns(texts, _RESERVED)
        except InvalidPattern as fault:
            raise Refusal("invalid-pattern", str(fault)) from None
        is_number = stated.isascii() and stated.isdigit() and len(stated) < 4
        if stated not in ("", "any") and not is_number:
            message = f"pattern_depth={stated[:100]} must be a number of folders, or any."
            raise Refusal("bad-option", message, option="pattern_depth")
        self._is_stated, self._depth = bool(stated), int(stated) if is_number else None

    def match_name(self, name: str) -> PathLabels:
        """The labels of a lone file, whose name may have any folders before the pattern's."""
        if name and (found := self._patterns.match(name.replace("\\", "/"), self._depth)):
            return found
        raise self._no_match([name] if name else [])

    def match_all(self, paths: Sequence[str]) -> dict[str, PathLabels]:
        """The labels of each path that matches."""
        if self._is_stated:
            matches = self._patterns.match_all(paths, self._depth)
        else:
            matches = next(iter(self._patterns.best_depths(paths).values()), {})
        if matches:
            return matches
        raise self._no_match(paths)

    def _no_match(self, paths: Sequence[str]) -> Refusal:
        message = self._patterns.no_match(paths)
        return Refusal("pattern-unmatched", message, examples=examples(paths))
