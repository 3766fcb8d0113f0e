"""The way in: any upload, to the runs in it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from runs.problems import LimitExceeded
from runs.readers import hammerdb, tables
from runs.readers.archives import Allowance, is_packed
from runs.readers.folder_warnings import ambiguity
from runs.readers.folders import files_in, labelled, matching, read_folder
from runs.readers.formats import check_limits, read_file
from runs.readers.parsed import Reading, ReadOptions
from runs.readers.patterns import PathPattern


def read_upload(
    data: bytes,
    options: ReadOptions,
    *,
    name: str = "",
    companions: Mapping[str, bytes] | None = None,
) -> Reading:
    """The runs in a file or an archive, whose format is told from its content.

    `name` matters only to `options.pattern`. `companions` are HammerDB's own files from the same
    execution: they add to its runs, and make none. Whatever cannot be read raises `Refusal`.
    """
    # The bytes as they were sent, and without their passwords or compressed for storing.
    options = replace(options, memory_taken=options.memory_taken + 2 * len(data))
    return replace(_read(data, options, name, companions or {}), memory=options.memory.peak)


def _read(data: bytes, options: ReadOptions, name: str, companions: Mapping[str, bytes]) -> Reading:
    limits, memory = options.limits, options.memory
    if len(data) > limits.upload_bytes:
        raise LimitExceeded("upload_bytes", limits.upload_bytes, "The size of the upload")
    pattern = PathPattern(options.pattern) if options.pattern else None
    if is_packed(data) and not tables.is_workbook(data):
        files = files_in(data, Allowance(limits, memory))
        first = next(files, None)
        if first is None or first.path:
            matches = (
                matching(files_in(data, Allowance(limits, memory)), pattern) if pattern else None
            )
            memory.take(len(first.data) if first else 0)
            return read_folder(chain([first], files) if first else [], options, matches)
        data = first.data
    reading = read_file(data, options)
    if companions and reading.format == "hammerdb":
        reading = hammerdb.with_companions(reading, companions.items(), options)
    if pattern:
        found = pattern.match_name(name)
        warnings = [*reading.warnings, *ambiguity({name: found})]
        reading = replace(reading, runs=labelled(reading, "", found, memory), warnings=warnings)
    check_limits(reading.runs, limits)
    return reading
