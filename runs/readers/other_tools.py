"""The output of benchmark tools that benchdash does not read, so that a refusal can name them."""

import re

from runs.problems import Refusal

_SIGNS = {
    tool: re.compile(pattern, re.MULTILINE)
    for tool, pattern in {
        "tpcc-mysql": (
            r"###easy### TPC-C Load Generator|^<TpmC>$|^ *\d+, trx: \d+, 95%: [\d.]+, 99%: "
        ),
        "YCSB": (
            r"^\[OVERALL\], (?:RunTime\(ms\)|Throughput\(ops/sec\)), \d|^YCSB Client \d"
            r"| sec: \d+ operations; [\d.]+ current ops/sec"
        ),
        "BenchBase": (
            r"com\.oltpbenchmark\.\w|Rate limited reqs/s: Results\("
            r'|^\s*"(?:DBMS Type|Benchmark Type)" ?:[^\[\]]{0,3000}"Latency Distribution" ?:'
            r'|^\s*"Latency Distribution" ?:[^\[\]]{0,3000}"(?:DBMS Type|Benchmark Type)" ?:'
            r"|^Time \(seconds\),(?:Requests,)?Throughput \(requests/second\),"
            r"|^Transaction Type Index,Transaction Name,"
        ),
        "fio": (
            r'"fio version" ?: ?"fio-|^fio-\d+\.\d+\S*$|^\d;fio-\d+\.\d+\S*;'
            r"|: \(groupid=\d+, jobs=\d+\): err=|^Run status group \d+ \(all jobs\):"
        ),
    }.items()
}
#: Each tool shows itself within so many characters of its output's start or end.
_EDGE = 16_384


def refuse_other_tools(text: str, accepted: str) -> None:
    edges = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    for tool, sign in _SIGNS.items():
        if sign.search(edges):
            raise Refusal(
                "unknown-format",
                f"This is the output of {tool}, which benchdash does not read. Put its results in "
                f"a table, with a row for each run. {accepted}",
                tool=tool,
            )
