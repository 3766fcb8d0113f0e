"""Bytes give the text that release 0.1.0 made of them, on which stored runs' keys depend.

The fixture holds what `digests` gives under that release. A run is a duplicate by its identity, and
a longer log replaces a cut-off one by the text of the file.
"""

import hashlib
import json
from pathlib import Path

import pytest

from runs.readers import read_upload
from runs.readers.parsed import ReadOptions

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOG = (FIXTURES / "sysbench/oltp_read_write.log").read_text()
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
BEFORE_CUT = "$ echo déjà vu – 5 µs\r\n" + LOG[: LOG.index("SQL statistics")].replace("\n", "\r\n")
TEXTS = {
    "log": LOG,
    "accents": f"{BEFORE_CUT}é\n{LOG[LOG.index('SQL statistics') :]}",
    "colours": "".join(f"\x1b[32m{line}\x1b[0m\x1b[K\n" for line in f"é\n{LOG}".splitlines()),
    "shortest": "qps\n1\n",
    "short": "qps,db\n12,café\n",
    "symbols": "a,qps\n±×€,1",
}
FILES = {f"{name} {each}": text.encode(each) for name, text in TEXTS.items() for each in ENCODINGS}
for each in ENCODINGS:
    FILES[f"cut {each}"] = f"{BEFORE_CUT}é".encode(each)[:-1]
for each in ENCODINGS[:-1]:
    FILES[f"chinese {each}"] = "db,threads,qps\n数据库,8,1200\n".encode(each)
for stray in (b"\x81", b"\xff", b"\x9d\xfe", bytes(300)):
    for name in ("log utf-8", "accents utf-8", "accents cp1252"):
        FILES[f"{name} and {stray[:2].hex()}"] = FILES[name] + stray + b"\n"


def runs_in(data):
    return read_upload(data, ReadOptions()).runs


def digests(data):
    return [
        hashlib.sha256(f"{run.identity}|{run.file_text}".encode()).hexdigest()[:16]
        for run in runs_in(data)
    ]


@pytest.mark.parametrize("name", FILES)
def test_a_file_has_the_identity_and_text_that_the_first_release_gave_it(name):
    recorded = json.loads((FIXTURES / "texts-0.1.0.json").read_text())[name]

    assert recorded
    assert digests(FILES[name]) == recorded


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_log_cut_inside_a_character_is_a_prefix_of_the_whole_log(encoding):
    [cut], [whole] = runs_in(FILES[f"cut {encoding}"]), runs_in(FILES[f"accents {encoding}"])

    assert cut.is_open
    assert "déjà vu – 5 µs" in cut.file_text
    assert whole.file_text.startswith(cut.file_text.rstrip())
