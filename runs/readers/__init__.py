"""Bytes, read into runs. A tool is one module here, listed in `formats.LOG_READERS`."""

from runs.readers.folders import read_upload

__all__ = ["read_upload"]
