"""Which database a command will connect to, read from its options as the tool would read them."""

from __future__ import annotations

import os
import re
import socket
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Mapping, Sequence

from benchdash_agent import shell
from benchdash_agent.benchmark import PGBENCH_VALUE_LETTERS, Command, spell_out_dbname
from benchdash_agent.connection import Connection, mysql, postgresql

_SYSTEM_TESTS = {"cpu", "memory", "fileio", "threads", "mutex"}
_DATABASE_TEST = re.compile(r"oltp|tpcc|select_random|bulk_insert")
_LOGIN = {"h": "host", "p": "port", "U": "user", "username": "user", "d": "dbname"}
#: The options of each client that take a value, as letters and as words.
_PGBENCH_VALUES = (PGBENCH_VALUE_LETTERS, (
    "host port username dbname client jobs time transactions builtin file define protocol "
    "progress rate scale latency-limit random-seed sampling-rate aggregate-interval log-prefix "
    "max-tries"
))  # fmt: skip
_PSQL_VALUES = ("cdfFhLopPRTUv", "host port username dbname command file set variable output pset")
_MYSQL_VALUES = ("DehPSu", "host port socket user protocol database execute")
#: `diset tpcc pg_user NAME` in Tcl, and `diset('tpcc','pg_user','NAME')` in Python.
_DISET = re.compile(
    r"""^\s*diset[\s('"]+\w+[\s,'"]+(\w+)['"]?[\s,]+(?:"([^"\n]*)"|'([^'\n]*)'|\{(.*)\}|([^\s;)]+))""",
    re.MULTILINE,
)
_CONTAINER_TOOLS = ("docker", "docker-compose", "podman", "nerdctl", "lxc", "incus")
_DBSET = re.compile(r"""^\s*dbset[\s('"]+db[\s,'"]+(\w+)""", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    connection: Connection | None = None
    #: The host that the command names, if any.
    host: str = ""
    is_hammerdb: bool = False
    secrets: Sequence[str] = field(default=(), repr=False)
    #: The tool's own environment and directory, after any `env`, `export` or `cd`.
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    directory: Path = Path()
    #: What sysbench's --config-file holds, as arguments.
    config_options: Sequence[str] = field(default=(), repr=False)


def target_of(command: Command, environment: Mapping[str, str], directory: Path) -> Target:
    variables = {**environment, "PWD": str(directory.absolute())}
    command, before, directory = _unwrapped(command, variables, directory)
    launcher = _launcher(before)
    far_side = f"the far side of {launcher}"
    if launcher:
        variables = dict(word.split("=", 1) for word in before if shell.is_assignment(word))
    target = replace(_direct_target(command, variables, directory), directory=directory)
    target = replace(target, environment=variables)
    if not launcher:
        return target
    # A container reaches other hosts as this machine does, but has a localhost of its own.
    if launcher in _CONTAINER_TOOLS and target.connection:
        if target.host and not re.match(r"localhost$|127\.|::1$|[/@]", target.host):
            return replace(target, config_options=())
        shares_network = re.search(r"--net(work)?[= ]host\b", " ".join(before))
        if shares_network and target.host.startswith("127."):
            return replace(target, config_options=())
    return Target(None, far_side, target.is_hammerdb, target.secrets, variables, directory)


def _unwrapped(
    command: Command, variables: dict[str, str], directory: Path
) -> tuple[Command, list[str], Path]:
    """The tool's command, the words that launch it, and its directory. Updates `variables`."""
    before: list[str] = []
    while True:
        words = [shell.expanded(word, variables) for word in command.argv]
        wrapper = words[: command.position] if command.tool else words
        before += wrapper
        assigned = wrapper if command.tool or command.script else []
        variables.update(_assignments(assigned))
        simples = list(shell.simple_commands(command.script))
        if not simples:
            return Command(tuple(words)), before, directory
        # An unknown program may still be a script that passes sysbench's options on.
        passing = [s for s in simples if re.search("--(mysql|pgsql)[-_]", " ".join(s.words))]
        launching = [s for s in simples if _launcher(s.words)]
        chosen = (command.measuring_commands() or passing or launching or simples)[0]
        for simple in simples[: simples.index(chosen)]:
            first, *rest = (shell.expanded(word, variables) for word in simple.words)
            if first == "cd" and rest:
                directory = directory / os.path.expanduser(rest[-1])
                variables["PWD"] = str(directory.absolute())
            elif first == "export" or all(map(shell.is_assignment, simple.words)):
                variables.update(_assignments([first, *rest]))
        command = Command(chosen.words)


def _launcher(words: Sequence[str]) -> str:
    """The program among these words, if any, that runs a command somewhere else."""
    found = []
    for index, word in enumerate(words):
        name = os.path.basename(word)
        is_run = bool({"exec", "run", "rsh"} & set(words[index:]))
        if name == "ssh" or (is_run and name in ("kubectl", "oc", *_CONTAINER_TOOLS)):
            found.append(name)
    return min(found, key=lambda name: name in _CONTAINER_TOOLS, default="")


def _direct_target(command: Command, environment: Mapping[str, str], directory: Path) -> Target:
    if command.tool == "hammerdb":
        found, secrets = _read_hammerdb_script(directory / command.argv[-1], environment)
        return Target(found, found.host if found else "", True, secrets)
    configured: list[str] = []
    if command.tool in ("pgbench", "psql"):
        found = _libpq_client(command, environment)
    elif command.tool == "mysql":
        found = _mysql_client(command, environment)
    else:
        configured = _read_sysbench_config(command, directory)
        found = _sysbench(command, configured, environment)
    if found is None:
        return Target(config_options=configured)
    folder = os.path.dirname(command.argv[command.position])
    found = replace(found, client_directory=str(directory / folder) if folder else "")
    return Target(found, found.host, secrets=[found.password], config_options=configured)


def _read_sysbench_config(command: Command, directory: Path) -> list[str]:
    """To sysbench, a space before the `=` is part of the name, so such a line sets nothing."""
    name = _parse(command.arguments, "", "")[0].get("config-file")
    try:
        text = (directory / name).read_text("utf-8", "replace") if name else ""
    except OSError:
        return []
    options = []
    for key, line in re.findall(r"(?m)^([\w-]+)=(.*)", text):
        items = re.findall(r"""#.*|"([^"]*)"[^,]*|'([^']*)'[^,]*|([^\s,]+)""", line)
        options.append(f"--{key}={','.join(filter(None, map(''.join, items)))}")
    return options


def _sysbench(
    command: Command, configured: Sequence[str], environment: Mapping[str, str]
) -> Connection | None:
    """Also serves a script that passes sysbench's options on."""
    options, words = _parse([*configured, *command.arguments], "", "")
    tests = [options.get("test", ""), command.argv[command.position], *words]
    names = {os.path.basename(test) for test in tests}
    drivers = {name.partition("-")[0] for name in options} & {"mysql", "pgsql"}
    driver = options.get("db-driver") or ("pgsql" if drivers == {"pgsql"} else "mysql")
    has_database = command.tool == "sysbench" and any(map(_DATABASE_TEST.search, names))
    if names & _SYSTEM_TESTS or not (drivers or has_database or "db-driver" in options):
        return None
    # sysbench passes its defaults to the library, so PGPORT and the like have no effect.
    port = "5432" if driver == "pgsql" else "3306"
    settings = {"host": "localhost", "port": port, "user": "sbtest", "db": "sbtest"}
    for name, value in options.items():
        if name.startswith(f"{driver}-"):
            key = name.partition("-")[2]
            settings[key] = value.split(",")[0] if key in ("host", "port", "socket") else value
    if driver == "pgsql":
        return postgresql({**settings, "dbname": settings["db"]}, environment)
    if settings.get("socket"):
        settings["host"] = "localhost"
    return mysql(settings) if driver == "mysql" else None


def _libpq_client(command: Command, environment: Mapping[str, str]) -> Connection:
    letters, names = _PSQL_VALUES if command.tool == "psql" else _PGBENCH_VALUES
    arguments = command.arguments if command.tool == "psql" else spell_out_dbname(command.arguments)
    options, words = _parse(list(arguments), letters, names)
    settings = {_LOGIN.get(name, name): value for name, value in options.items()}
    # pgbench's -d means debug before version 17, and the database since: either way a word remains.
    if words:
        settings.setdefault("dbname", words[0])
    return postgresql(settings, environment)


def _mysql_client(command: Command, environment: Mapping[str, str]) -> Connection:
    options, _ = _parse(command.arguments, *_MYSQL_VALUES, attached="p")
    letters = {"h": "host", "P": "port", "S": "socket", "u": "user", "p": "password"}
    settings = {letters.get(name, name): value for name, value in options.items()}
    settings.setdefault("host", environment.get("MYSQL_HOST", ""))
    files = (w for w in command.arguments if re.match(r"--(no-defaults|defaults-|login-path)", w))
    tls = (w for w in command.arguments if re.match(r"--((skip|disable)[-_])?(ssl|tls)", w))
    return mysql(settings, (*files, *tls))


def _parse(
    arguments: Sequence[str], letters: str, names: str, attached: str = ""
) -> tuple[dict[str, str], list[str]]:
    """Options and other words. `letters` and `names` take a value; `attached`, without a space."""
    options, others = {}, []
    words = iter(arguments)
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            name = name.replace("_", "-")
            options[name] = next(words, "") if not equals and name in names.split() else value
        elif word.startswith("-"):
            for index, letter in enumerate(word[1:], 2):
                if letter in letters + attached:
                    options[letter] = word[index:] or (
                        "" if letter in attached else next(words, "")
                    )
                    break
        else:
            others.append(word)
    return options, others


def is_this_machine(host: str) -> bool:
    """Decided without connecting: only a machine's own addresses can be bound."""
    if host.lower() in ("", "localhost", socket.gethostname().lower()) or host[0] in "/@":
        return True
    if " " in host:
        return False
    try:
        addresses = socket.getaddrinfo(host, 0, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        return False
    for family, kind, _, _, address in addresses:
        try:
            with socket.socket(family, kind) as probe:
                probe.bind(address)
        except OSError:
            continue
        return True
    return False


def _read_hammerdb_script(
    path: Path, environment: Mapping[str, str]
) -> tuple[Connection | None, list[str]]:
    """The connection, if the script spells it out, and the passwords in it."""
    try:
        script = path.read_text("utf-8", "replace")
    except OSError:
        return None, []
    settings = {name: "".join(value) for name, *value in _DISET.findall(script)}
    passwords = [value for name, value in settings.items() if re.search("pass(word)?$", name)]
    prefix = next(reversed(_DBSET.findall(script)), "")
    own = {
        re.sub(r"^[a-z]+_(?:tpch_)?", "", name): value
        for name, value in settings.items()
        if name.startswith(f"{prefix}_")
    }
    login = {name: own.get(name, "") for name in ("host", "port", "socket", "user")}
    login.update(password=own.get("pass", ""), dbname=own.get("dbase", ""))
    if not login["user"] or any(value.startswith(("$", "[", "os.")) for value in login.values()):
        return None, passwords
    if prefix in ("maria", "mysql"):
        # HammerDB uses the socket for 127.0.0.1 as well as for localhost.
        if login["socket"] not in ("", "null") and login["host"] in ("", "127.0.0.1"):
            login["host"] = "localhost"
        return mysql(login), passwords
    if prefix == "pg":
        login["host"] = login["host"] or "localhost"
        return postgresql(login, environment), passwords
    return None, passwords


def _assignments(words: Sequence[str]) -> dict[str, str]:
    parts = (word.partition("=") for word in words if shell.is_assignment(word))
    return {name: value for name, _, value in parts}
