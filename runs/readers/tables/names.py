"""What a column's name says: a usual dimension, or a metric with its unit and variant."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from runs.dimensions import CASE_FACTS, LABEL_FIELDS, is_environment, is_version
from runs.metrics import Direction, describe
from runs.readers.tables.table import SECONDS, is_unit

THREAD_WORDS = (
    r"threads?|thds?|thrs?|clients?|conns?|connections?|v?users?|vus?|virtual[ _]?users?"
    r"|concurrency|sessions?|terminals?|workers?"
)

_ALIASES = {
    name: re.compile(pattern)
    for name, pattern in {
        "threads": (
            r"((n|nr|no|num|number)_?(of_)?)?((active|concurrent|client|sysbench|db)_)?"
            rf"({THREAD_WORDS})(_?(count|num|level))?"
        ),
        "workload": r"(work_?load|test|benchmark|bench|test_?case)(_?(name|type))?",
        "repetition": r"(repetition|rep|repeat|run|trial|iteration|iter|round)(_?(no|nr|number))?",
        "db": r"db|dbms|database",
        "db_version": r"(db|dbms|database)_?version",
        "kernel": r"kernel(_?version)?",
        "host": r"host(_?name)?",
        "pti": r"k?pti",
        "started_at": r"started(_?at)?|start(_?(time|date))?|time_?stamp|date_?time",
        "status": r"status",
    }.items()
}
_GAP = re.compile(r"\.?[^a-z0-9.][^a-z0-9]*")
_SPELLED = str.maketrans({"µ": "u", "μ": "u", "%": " percent "})
_CHINESE = {"线程": "threads", "线程数": "threads", "并发": "threads", "并发数": "threads"}

NOTES = re.compile(r"(notes?|comments?|remarks?|descriptions?|observations?)")
ROW_NUMBERS = re.compile(r"|unnamed_\d+|index|idx|id|no|nr|row|level_0")
IDENTIFIERS = re.compile(r"(run_?|job_?)?(id|uuid|url|link)")
#: Totals that a tool prints, and readings of the machine: measured, but not among the metrics.
READINGS = re.compile(
    r"(total_|ignored_|num_)?(errors?|err|reconnects|deadlocks|retries|queries|transactions)"
    r"(_total)?|total_(events|ops)|util|utili[sz]ation|iowait|rc|exit_(code|status)"
)
RUN_COUNTS = re.compile(r"n|(n_|num_)?(runs|samples|reps|repetitions|trials)|count")
#: Headers that say no more than "the number".
VALUES = re.compile(r"(values?|results?|score|mean|avg|average)?")
AGGREGATES = re.compile(
    r"((grand|sub)_?)?totals?|sum|avg|average|mean|geo_?mean|geometric_mean|median|overall"
    r"|min|max|minimum|maximum|best|worst|std_?dev|stdev|std|sd"
)
#: Words that make another metric of a metric, where other words would name a variant.
QUALIFIERS = re.compile(r"reads?|writes?|others?|r|w|o|min|max|median|peak|best|worst|p\d+")
_SETTINGS = re.compile(
    r"(^|_)(rows|size|scale|sf|warehouses?|wh|tables|count|seed|port|factor|theta|skew|year|pool"
    r"|nodes|shards|replicas|partitions|depth|jobs|cpus|vcpus?|target|limit|timeout|think|keying"
    r"|warm_?up|ramp_?up|interval|delay|sleep|length)(_|$)"
)
#: Numbers under such a name count builds, however many digits they have.
BUILDS = re.compile(
    r"(ci_)?(build|revision|rev|release|version|changelist|pipeline|pr|pull_request|nightly)"
    r"(_(number|num|no|nr|id))?"
)
_RELEASES = re.compile(
    r"(.*_)?(ver|release|build|commit|sha|rev|revision|tag|mysql|mariadb|postgres|postgresql|pg"
    r"|db|os|gcc|glibc|linux|microcode|variant)"
)


def key_of(header: str) -> str:
    """`Buffer pool (GB)` as `buffer_pool_gb`. It may be empty, or start with a digit."""
    letters = header.translate(_SPELLED)
    if not letters.isascii():
        decomposed = unicodedata.normalize("NFKD", letters)
        letters = "".join(char for char in decomposed if not unicodedata.combining(char))
    return _GAP.sub("_", letters.lower()).strip("_.")


def usual_name(header: str) -> str:
    """benchdash's name for a column that goes by many, or else the header's own key."""
    key = key_of(header)
    bare = key_of(re.sub(r"\([^()%]*\)", "", header)) or key
    matches = (name for name, pattern in _ALIASES.items() if pattern.fullmatch(bare))
    return next(matches, _CHINESE.get(header, key))


def is_known_dimension(name: str) -> bool:
    return (
        name in CASE_FACTS
        or name in LABEL_FIELDS
        or name in ("date", "variant", "engine")
        or name.startswith("param.")
        or is_environment(name)
        or is_version(name)
    )


def is_dimension(header: str) -> bool:
    return is_known_dimension(usual_name(header))


def names_a_setting(key: str) -> bool:
    return bool(_SETTINGS.search(key))


def names_a_release(key: str) -> bool:
    """Whether `8.0` in such a column is a name rather than the number eight."""
    return is_version(key) or bool(_RELEASES.fullmatch(key))


#: Values of dimensions, as sorted pairs.
Values = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Heading:
    #: A metric's whole name; or, if `needs_unit`, its start: `latency_p95`, `elapsed`.
    metric: str = ""
    direction: Direction = "higher"
    needs_unit: bool = False
    #: The header is the metric's very name.
    is_exact: bool = False
    #: The seconds in the unit that the header names, and the factor in `kQPS` or `(x1000)`.
    unit: Decimal | None = None
    scale: int = 1
    is_sd: bool = False
    values: Values = ()
    #: The words that are left: `before` in `QPS before`.
    rest: str = ""


def _words(pattern: str) -> re.Pattern[str]:
    """Whole words, where `_` separates words as a space does. A space in `pattern` is optional."""
    spaced = pattern.replace(" ", r"[ _.-]?")
    return re.compile(rf"(?<![a-z0-9])(?:{spaced})(?![a-z0-9])", re.IGNORECASE)


_PER_SECOND = r" (?:/|per) s(?:ec(?:ond)?)?"
_PER_MINUTE = r" (?:/|per) min(?:ute)?"
_TRANSACTIONS = "(?:transactions?|trans|trx|txns?|tx)"
_RATES = {
    name: _words(rf"(?P<kilo>k )?(?:{pattern})")
    for name, pattern in {
        "nopm": rf"nopm|new orders?{_PER_MINUTE}",
        "qps": rf"qps|(?:queries|query|q){_PER_SECOND}",
        "tps": rf"tps|{_TRANSACTIONS}{_PER_SECOND}",
        "eps": rf"eps|events?{_PER_SECOND}",
        "tpm": rf"tpm|{_TRANSACTIONS}{_PER_MINUTE}",
        "tpmc": r"tpmc",
        "iops": r"iops",
        "errors_per_s": rf"(?:ignored )?err(?:ors?)?{_PER_SECOND}",
        "reconnects_per_s": rf"reconn(?:ects?)?{_PER_SECOND}",
        "read_mib_per_s": rf"reads?,? \(?mib{_PER_SECOND}",
        "write_mib_per_s": rf"(?:writes?|written),? \(?mib{_PER_SECOND}",
        "mib_per_s": rf"mib{_PER_SECOND}",
        "mb_per_s": rf"mb{_PER_SECOND}",
        "reads_per_s": rf"reads?{_PER_SECOND}",
        "writes_per_s": rf"writes?{_PER_SECOND}",
        "fsyncs_per_s": rf"fsyncs?{_PER_SECOND}",
        "ops_per_s": rf"(?:ops?|operations?){_PER_SECOND}|ops sec",
        "requests_per_s": rf"rps|req(?:uest)?s?{_PER_SECOND}",
        "rows_per_s": rf"rows{_PER_SECOND}",
        "inserts_per_s": rf"inserts{_PER_SECOND}",
        "throughput": r"throughput|吞吐量",
    }.items()
}
_PAIR = re.compile(r'(?<![\w.-])([A-Za-z][\w.-]*) ?= ?(?:"([^"]*)"|([^\s,;()\[\]]+))')
_THREAD_WORDS = THREAD_WORDS.replace("[ _]?", " ")
_COUNTED = {
    "threads": _words(rf"(\d+(?:,\d{{3}})?) (?:{_THREAD_WORDS}|t)|(?:{_THREAD_WORDS}):? (\d+)"),
    "repetition": _words(r"(?:run|rep|repetition|trial|iteration|round) #?(\d+)"),
}
_SD = _words(r"sd|std dev|stdev|std|standard deviation|σ|±")
_SCALES = {
    1000: _words(r"(?<=[(\[])k(?=[)\]])|[x×] 1,?000|(?:in )?thousands?|1,?000s"),
    1_000_000: _words(r"(?<=[(\[])(?-i:M)(?=[)\]])|(?:in )?millions?"),
}
_PERCENTILE = _words(
    r"p(\d\d(?:[._]?\d+)?)|(\d\d(?:\.\d+)?)(?:th)? (?:percentile|pct|%(?:ile)?|p)|(\d\d)th"
    r"|(?:percentile|pct) (\d\d)|(?<=\.)(9\d)(?=\.)"
)
_BARE_PERCENTILE = _words(r"(50|9\d(?:\.\d+)?)")
_STATISTICS = {
    "avg": _words(r"avg|average|mean|平均"),
    "min": _words(r"min|minimum"),
    "max": _words(r"max|maximum"),
    "p50": _words(r"median"),
}
_LATENCY = _words(r"latency|latencies|lat|resp(?:onse)? time|rt|延迟|响应时间")
_ELAPSED = _words(
    r"(?:(?:total|elapsed|wall(?: clock)?|exec(?:ution)?|run|real) )?time(?: taken)?"
    r"|elapsed|duration"
)
_UNIT = _words(f"(?:in )?({'|'.join(unit for unit in SECONDS if unit != 'min')}|(?<=[(\\[])min)")
_FILLER = _words(
    r"(?:higher|lower|more|less) is better|total|overall|measured|throughput|sysbench|pgbench"
    r"|hammerdb|approx|(?:excl(?:uding)?|without)(?: initial)? conn\w*(?: (?:establishing|time))?"
)
_COMPARING = _words(
    r"speed up|slow down|changes?|diff|difference|delta|overhead|regression|improvement|gain|loss"
    r"|drop|increase|decrease|impact|penalty|degradation|vs|versus|relative|rel|normali[sz]ed"
    r"|efficiency|scaling|cv|rsd|ci|ci95|sem|stderr|variance|提升|下降|变化"
)
_PROPORTION = _words(r"ratio|pct|percent|percentage")
_MIX = _words(r"reads?|writes?|rw|r/w|updates?|inserts?|fill|mix|hot|dirty|sampl\w+|selectivity")
_LONGEST_HEADER = 200


class _HeaderText:
    """A header from which the phrases that are understood are taken out, one by one."""

    def __init__(self, text: str) -> None:
        self.text = text

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.search(self.text):
            self.text = f"{self.text[: match.start()]} {self.text[match.end() :]}"
        return match

    def rest(self) -> str:
        return " ".join(re.sub(r"[()\[\],]", " ", self.text).split()).strip(" _-:;/@.")


def heading_of(header: str, declared: Mapping[str, Direction]) -> Heading:
    if len(header) > _LONGEST_HEADER:
        return Heading(rest=header)
    if exact := _exact(header, declared):
        return exact
    text = _HeaderText(header)
    values = _take_values(text)
    heading = _exact(text.text, declared) or _spelled_out(text.text)
    if not heading.metric:
        # avgLatencyMs, lat95
        parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-z]{3})(?=\d)|(?<=\d)(?=[A-Z])", " ", text.text)
        if (second := _spelled_out(parted)).metric and not second.rest:
            heading = second
    if heading.rest or not heading.metric:
        heading = _declared(text.text, declared) or heading
    return replace(heading, values=values)


def _exact(header: str, declared: Mapping[str, Direction]) -> Heading | None:
    # A key drops what it cannot spell, and `ΔQPS` is not `qps`.
    if re.search(r"[^ -~µμ]|[+<>]", header):
        return None
    key = header.lower() if header.lower() in declared else key_of(header)
    for name in (key, re.sub(r"_(sd|std|stdev|stddev)$", "", key)):
        if metric := describe(name, declared):
            return Heading(name, metric.direction, is_exact=True, is_sd=name != key)
    return None


def _declared(header: str, declared: Mapping[str, Direction]) -> Heading | None:
    """A metric of the project's own among other words: `RSS (GB)`, `score before`."""
    key = f"_{key_of(header)}_"
    found = [name for name in declared if f"_{name}_" in key and not describe(name)]
    name = max(found, key=len, default="")
    text = _HeaderText(header)
    if not name or _spelled_out(name).needs_unit or not text.take(_words(name.replace("_", " "))):
        return None
    is_sd = bool(text.take(_SD))
    scale = next((factor for factor, pattern in _SCALES.items() if text.take(pattern)), 1)
    rest = "" if "(" in header and is_unit(text.rest()) else text.rest()
    return Heading(name, declared[name], is_exact=not rest, scale=scale, is_sd=is_sd, rest=rest)


def _take_values(text: _HeaderText) -> Values:
    values = {}
    while match := text.take(_PAIR):
        key = match[1]
        first, _, others = key.partition("_")
        if others and describe(first.lower()):
            text.text, key = f"{first} {text.text}", others
        values[usual_name(key)] = match[3] or match[2]
    for name, pattern in _COUNTED.items():
        if name not in values and (match := text.take(pattern)):
            values[name] = _captured(match).replace(",", "")
    return tuple(sorted(values.items()))


def _captured(match: re.Match[str]) -> str:
    return next(filter(None, match.groups()))


def _spelled_out(header: str) -> Heading:
    text = _HeaderText(header)
    is_sd = bool(text.take(_SD))
    scale = next((factor for factor, pattern in _SCALES.items() if text.take(pattern)), 1)
    rate = next(((name, m) for name, words in _RATES.items() if (m := text.take(words))), None)
    if rate:
        name, match = rate
        known = describe(name)
        heading = Heading(name, known.direction if known else "higher")
        scale *= 1000 if match["kilo"] else 1
        text.take(_RATES[name])  # "Queries per second (QPS)" says it twice.
        text.take(_STATISTICS["avg"])
    else:
        heading = _duration(text)
        if is_sd and heading.metric == "latency":
            heading, is_sd = replace(heading, metric="latency_stddev"), False
    while heading.metric and text.take(_FILLER):
        pass
    return replace(heading, scale=scale, is_sd=is_sd, rest=text.rest())


def _duration(text: _HeaderText) -> Heading:
    untouched = text.text
    is_latency = text.take(_LATENCY)
    is_elapsed = not is_latency and text.take(_ELAPSED)
    percentile = text.take(_PERCENTILE)
    unit = SECONDS.get(match[1].lower()) if (match := text.take(_UNIT)) else None
    if is_latency and not percentile and _BARE_PERCENTILE.fullmatch(text.rest()):
        percentile = text.take(_BARE_PERCENTILE)
    if percentile and not (is_latency or unit) and (text.rest() or not _is_tail(percentile)):
        # "50% reads" and "20%" are about something else.
        percentile, text.text = None, untouched
    if percentile:
        digits = re.sub(r"\D", "", _captured(percentile))
        fraction = digits[2:].rstrip("0")
        name = f"latency_p{digits[:2]}{'_' if fraction else ''}{fraction}"
        name = "latency_max" if _captured(percentile) == "100" else name
        text.take(_STATISTICS["avg"])
    elif is_latency or (unit and unit < 1 and not is_elapsed):
        statistic = next((name for name, words in _STATISTICS.items() if text.take(words)), "")
        name = f"latency_{statistic}" if statistic else "latency" if is_latency else "elapsed"
    elif is_elapsed or unit:
        name = "elapsed"
        text.take(_STATISTICS["avg"])
    else:
        return Heading()
    return Heading(name, "lower", needs_unit=True, unit=unit)


def _is_tail(percentile: re.Match[str]) -> bool:
    return "%" not in percentile[0] or _captured(percentile).startswith(("95", "99"))


def is_comparison(heading: Heading) -> bool:
    """Whether a header names a figure computed from others, such as `QPS ratio` or `Change %`."""
    rest = heading.rest
    if heading.is_exact:
        return False
    if _COMPARING.search(rest) or "Δ" in rest or "∆" in rest:
        return True
    return bool(_PROPORTION.search(rest) or "%" in rest) and not _MIX.search(rest)


def is_recognised(cell: str, declared: Mapping[str, Direction]) -> bool:
    """Whether a cell reads like the name of a column of results."""
    if not cell or len(cell) > _LONGEST_HEADER:
        return False
    heading = heading_of(cell, declared)
    return bool(
        (heading.metric and len(heading.rest.split()) < 3)
        or (heading.values and not heading.rest)
        or is_dimension(cell)
    )
