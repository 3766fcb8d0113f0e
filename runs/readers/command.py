"""The facts in a sysbench or pgbench command line, given as arguments or pasted into a log."""

import getopt
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchdash_agent import shell
from benchdash_agent.benchmark import spell_out_dbname
from benchdash_agent.passwords import MASK, names_a_password
from runs.dimensions import KEY

_PROGRAM = re.compile(r"(sysbench|pgbench)(?:[-_.:]?\d[\w.-]*|\.exe|\.bin|:[\w.-]+)?|.+\.lua")
_MOST_CANDIDATES = 8
_DEEPEST_SCRIPT = 3
_UNSAFE_VALUE = re.compile(rf"[$`]|://[^/]*@|{re.escape(MASK)}|(?i:password|pwd)\s*=")

_SYSBENCH_ACTIONS = ("run", "prepare", "cleanup", "prewarm", "warmup", "help")
_SYSBENCH_OLD_NAMES = {
    "num_threads": "threads", "max_time": "time", "max_requests": "events", "tx_rate": "rate",
}  # fmt: skip
_SYSBENCH_DRIVERS = {"mysql": "mysql", "pgsql": "postgresql", "oracle": "oracle"}

# As getopt has them: a name that ends in `=` takes a value.
_PGBENCH_SHORT = {
    "b": "builtin=", "c": "client=", "C": "connect", "d": "debug", "D": "define=", "f": "file=",
    "F": "fillfactor=", "h": "host=", "i": "initialize", "I": "init-steps=", "j": "jobs=",
    "l": "log", "L": "latency-limit=", "M": "protocol=", "n": "no-vacuum",
    "N": "skip-some-updates", "p": "port=", "P": "progress=", "q": "quiet",
    "r": "report-per-command", "R": "rate=", "s": "scale=", "S": "select-only",
    "t": "transactions=", "T": "time=", "U": "username=", "v": "vacuum-all",
}  # fmt: skip
_PGBENCH_LONG = [
    *_PGBENCH_SHORT.values(), "aggregate-interval=", "continue-on-error", "dbname=",
    "exit-on-abort", "failures-detailed", "foreign-keys", "index-tablespace=", "log-prefix=",
    "max-tries=", "partition-method=", "partitions=", "progress-timestamp", "random-seed=",
    "report-latencies", "sampling-rate=", "tablespace=", "unlogged-tables", "verbose-errors",
]  # fmt: skip
_PGBENCH_LETTERS = "".join(
    letter + ":" * name.endswith("=") for letter, name in _PGBENCH_SHORT.items()
)
_PGBENCH_BUILTINS = ("tpcb-like", "simple-update", "select-only")


@dataclass(frozen=True, slots=True)
class ToolCommand:
    tool: str
    #: Whether it measures, rather than prepares or cleans up.
    is_run: bool
    facts: Mapping[str, str]


def read_command(argv: Sequence[str]) -> dict[str, str]:
    """The facts of a sysbench or pgbench command line, and nothing for any other."""
    commands = _commands(argv, _DEEPEST_SCRIPT)
    runs = [command for command in commands if command.is_run] or commands
    if not runs:
        return {}
    # Where a script measures several things, only what they share is true of every run.
    return {k: v for k, v in runs[0].facts.items() if all(run.facts.get(k) == v for run in runs)}


def only_prepares(argv: Sequence[str]) -> bool:
    """Whether a command sets data up or removes it, and measures nothing."""
    if commands := _commands(argv, _DEEPEST_SCRIPT):
        return not any(command.is_run for command in commands)
    return bool({"prepare", "cleanup"} & set(argv))


def read_config_options(options: Sequence[str]) -> dict[str, str]:
    """The facts in sysbench's --config-file, which an agent sends as arguments."""
    facts = read_command(["sysbench", *options, "run"])
    return {key: value for key, value in facts.items() if key.startswith("param.")}


def _commands(argv: Sequence[str], depth: int) -> list[ToolCommand]:
    is_wrapped = bool(argv) and shell.is_wrapper(argv[0])
    at = shell.script_position(argv) if is_wrapped else None
    if at is not None and depth and len(argv[at]) <= LONGEST_COMMAND:
        inner = shell.simple_commands(argv[at])
        scripts = [[str(word) for word in simple.words] for simple in inner]
        if found := [command for words in scripts for command in _commands(words, depth - 1)]:
            return found
    command = find_command(argv) if is_wrapped else _parse(argv)
    return [command] if command else []


def find_command(words: Sequence[str]) -> ToolCommand | None:
    """The first sysbench or pgbench command that runs to the end of these words."""
    starts = [index for index, word in enumerate(words) if _PROGRAM.fullmatch(_file_name(word))]
    # A container, an image or a user is often named after the tool, so each start is only tried.
    return next(filter(None, (_parse(words[start:]) for start in starts[:_MOST_CANDIDATES])), None)


def script_mix(scripts: Iterable[tuple[str, str]]) -> str:
    """The workload of pgbench scripts, each a name or a path with its weight: `a@9+b`."""
    return "+".join(
        _file_name(script).removesuffix(".sql") + ("" if weight in ("", "1") else f"@{weight}")
        for script, weight in scripts
    )


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _parse(argv: Sequence[str]) -> ToolCommand | None:
    if not argv or not (program := _PROGRAM.fullmatch(_file_name(argv[0]))):
        return None
    if program[1] == "pgbench":
        return _pgbench(argv[1:])
    # A script that starts with `#!/usr/bin/env sysbench` is its own first argument.
    return _sysbench(argv[1:] if program[1] else argv)


def _sysbench(arguments: Sequence[str]) -> ToolCommand | None:
    options: dict[str, str] = {}
    words = []
    for argument in arguments:
        if argument.startswith("--"):
            name, equals, value = argument[2:].partition("=")
            name = name.replace("-", "_")
            options[_SYSBENCH_OLD_NAMES.get(name, name)] = value if equals else "on"
        else:
            words.append(argument)
    if not 1 <= len(words) <= 2 or words[-1] not in _SYSBENCH_ACTIONS:
        return None
    test = _file_name(options.pop("test", words[0] if len(words) == 2 else ""))
    if test == "sysbench":
        return None
    facts = {"workload": test.removesuffix(".lua"), "threads": options.pop("threads", "")}
    drivers = {name.partition("_")[0] for name in options} & _SYSBENCH_DRIVERS.keys()
    driver = options.get("db_driver") or (drivers.pop() if len(drivers) == 1 else "")
    if test not in ("cpu", "memory", "fileio", "threads", "mutex"):
        facts["db"] = _SYSBENCH_DRIVERS.get(driver, "")
    return _command("sysbench", words[-1] == "run", facts, options)


def _pgbench(arguments: Sequence[str]) -> ToolCommand | None:
    try:
        pairs, words = getopt.gnu_getopt(
            [*spell_out_dbname(arguments)], _PGBENCH_LETTERS, _PGBENCH_LONG
        )
    except getopt.GetoptError:
        return None
    # -d meant --debug until 17 and --dbname since. Either way the word after it is the database.
    if len(words) > 1:
        return None
    options = {"dbname": words[0]} if words and "=" not in words[0] else {}
    scripts = []
    for flag, value in pairs:
        name = flag[2:] if flag.startswith("--") else _PGBENCH_SHORT[flag[1]].rstrip("=")
        script, _, weight = value.partition("@")
        if name == "file":
            scripts.append((script, weight))
        elif name == "builtin":
            matching = (builtin for builtin in _PGBENCH_BUILTINS if builtin.startswith(script))
            scripts.append((next(matching, script), weight))
        elif name in ("select-only", "skip-some-updates"):
            scripts.append(("select-only" if name == "select-only" else "simple-update", ""))
        elif name == "define":
            variable, _, definition = value.partition("=")
            options[f"define.{variable}"] = definition
        elif flag != "-d":
            options[name.replace("-", "_")] = value or "on"
    # In a script, `$OPTIONS` may stand for anything.
    default = "" if any(word.startswith("$") for word in words) else "tpcb-like"
    facts = {
        "workload": script_mix(scripts) or default,
        "threads": options.pop("client", ""),
        "db": "postgresql",
    }
    return _command("pgbench", "initialize" not in options, facts, options)


def _command(
    tool: str, is_run: bool, facts: dict[str, str], options: dict[str, str]
) -> ToolCommand:
    """Leaves out secrets, and values such as `$THREADS` that a shell had yet to fill in."""
    threads = facts["threads"].lstrip("0")
    facts["threads"] = threads if threads.isascii() and threads.isdigit() else ""
    for name, value in options.items():
        if KEY.fullmatch(name.lower()) and not names_a_password(name):
            facts[f"param.{name.lower()}"] = value
    known = {
        key: value for key, value in facts.items() if value and not _UNSAFE_VALUE.search(value)
    }
    return ToolCommand(tool, is_run, {"tool": tool, **known})


LONGEST_COMMAND = 8000
_MENTION = re.compile(r"sysbench|pgbench|\.lua")
# perf, GNU time and the shell itself repeat a command that has already started.
_AFTERWARDS = re.compile(
    r"counter stats for|Command being timed|\b(?:Killed|Terminated|Aborted|Done|Stopped|Exit \d+)  "
    r"|Segmentation fault|core dumped"
)
_TOKEN = re.compile(
    r"""(?P<end> [;|&)] | \d?> | <\s | \#(?!\S) )
      | (?: "[^"]*+" | '[^']*+' | \$\([^()]*+\) | [^\s;|&)"'] )++""",
    re.VERBOSE,
)
_PROMPT = re.compile(r"[^=\s]*[$#%>](?=[^\s{(])")


def pasted_command(line: str) -> ToolCommand | None:
    """The sysbench or pgbench command on a line, whatever prompt or words stand before it."""
    if len(line) > LONGEST_COMMAND or not _MENTION.search(line) or _AFTERWARDS.search(line):
        return None
    quoted = []
    for words in _simple_commands(_after_backspaces(line)):
        if command := _plausible(words):
            return command
        quoted += [word for word in words if " " in word]
    inner = (_plausible(words) for word in quoted for words in _simple_commands(word))
    return next(filter(None, inner), None)


def _after_backspaces(line: str) -> str:
    """A terminal recording keeps what was typed and then erased."""
    if "\b" not in line:
        return line
    kept: list[str] = []
    for character in line:
        if character == "\b":
            del kept[-1:]
        else:
            kept.append(character)
    return "".join(kept)


def _simple_commands(line: str) -> list[list[str]]:
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(line):
        if token["end"]:
            commands.append([])
        else:
            word = token[0].replace('"', "").replace("'", "")
            prompt = _PROMPT.match(word)
            is_joined = prompt and word[0] != "$" and _MENTION.search(word, prompt.end())
            commands[-1].append(word[prompt.end() :] if prompt and is_joined else word)
    return commands


def _plausible(words: Sequence[str]) -> ToolCommand | None:
    """`pgbench` and a word may as well be prose, so it needs an option to count."""
    command = find_command(words)
    if command and command.tool == "pgbench" and not any(word[:1] == "-" for word in words[1:]):
        return None
    return command
