"""The benchdash agent: runs benchmarks on a lab server and uploads what they print."""

__version__ = "0.2.0"
