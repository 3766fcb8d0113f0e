"""Which database a command will connect to, read from its options as the tool would read them."""

from __future__ import annotations

import os
import re
import shlex
import socket
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Mapping, Sequence
from urllib.parse import parse_qsl, unquote, urlsplit

from benchdash_agent.benchmark import Command
from benchdash_agent.messages import AgentError

_SYSTEM_TESTS = {"cpu", "memory", "fileio", "threads", "mutex"}
_DATABASE_TEST = re.compile(r"oltp|tpcc|select_random|bulk_insert")
_LOGIN = {"h": "host", "p": "port", "U": "user", "username": "user", "d": "dbname"}
#: The options of each client that take a value, as letters and as words.
_PGBENCH_VALUES = ("bcDfFhIjLMpPRstTU", (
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
_DBSET = re.compile(r"""^\s*dbset[\s('"]+db[\s,'"]+(\w+)""", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    connection: Connection | None = None
    #: The host that the command names, if any.
    host: str = ""
    is_hammerdb: bool = False
    secrets: Sequence[str] = field(default=(), repr=False)


def target_of(command: Command, environment: Mapping[str, str], directory: Path) -> Target:
    command = _inside_shell(command)
    wrapper = command.argv[: command.position]
    environment = {**environment, **dict(w.split("=", 1) for w in wrapper if re.match(r"\w+=", w))}
    if command.tool == "hammerdb":
        found, secrets = _read_hammerdb_script(directory / command.argv[-1], environment)
        return Target(found, found.host if found else "", True, secrets)
    if os.path.basename(command.argv[0]) in ("ssh", "kubectl"):
        return Target(host=f"the far side of {os.path.basename(command.argv[0])}")
    if command.tool in ("pgbench", "psql"):
        found = _libpq_client(command, environment)
    elif command.tool == "mysql":
        found = _mysql_client(command, environment)
    else:
        found = _sysbench(command, environment, directory)
    if found is None:
        return Target()
    folder = os.path.dirname(command.argv[command.position])
    found = replace(found, client_directory=str(directory / folder) if folder else "")
    return Target(found, found.host, secrets=[found.password])


def _inside_shell(command: Command) -> Command:
    """The words of `sh -c '...'`, which is how people add a pipe or a redirection."""
    for shell, flag, script in zip(command.argv, command.argv[1:], command.argv[2:]):
        if re.fullmatch(r"(ba|da|z)?sh", os.path.basename(shell)) and re.fullmatch(r"-\w*c", flag):
            with suppress(ValueError):
                words = shlex.split(os.path.expandvars(script))
                inner = Command(tuple(words or [shell]))
                ends = (
                    i
                    for i, w in enumerate(words)
                    if i > inner.position and re.match(r"\d?[|<>;&]", w)
                )
                return Command(inner.argv[: next(ends, None)])
    return command


def _sysbench(
    command: Command, environment: Mapping[str, str], directory: Path
) -> Connection | None:
    """Also serves a script that passes sysbench's options on."""
    options, words = _parse(command.arguments, "", "")
    if "config-file" in options:
        with suppress(OSError):
            text = (directory / options["config-file"]).read_text("utf-8", "replace")
            options = {**dict(re.findall(r"(?m)^\s*([\w-]+)\s*=\s*(.*\S)", text)), **options}
    tests = [options.get("test", ""), command.argv[command.position], *words]
    names = {os.path.basename(test) for test in tests}
    drivers = {name.partition("-")[0] for name in options} & {"mysql", "pgsql"}
    driver = options.get("db-driver") or ("pgsql" if drivers == {"pgsql"} else "mysql")
    has_database = command.tool == "sysbench" and any(map(_DATABASE_TEST.search, names))
    if names & _SYSTEM_TESTS or not (drivers or has_database or "db-driver" in options):
        return None
    settings = {"host": "localhost", "user": "sbtest", "db": "sbtest"}
    for name, value in options.items():
        if name.startswith(f"{driver}-"):
            key = name.partition("-")[2]
            settings[key] = value.split(",")[0] if key in ("host", "port", "socket") else value
    if driver == "pgsql":
        return postgresql({**settings, "dbname": settings["db"]}, environment)
    if settings.get("socket") and "mysql-host" not in options:
        settings["host"] = "localhost"
    # sysbench reads no option files, so the client must not either.
    return mysql(settings, ("--no-defaults",)) if driver == "mysql" else None


def _libpq_client(command: Command, environment: Mapping[str, str]) -> Connection:
    letters, names = _PSQL_VALUES if command.tool == "psql" else _PGBENCH_VALUES
    options, words = _parse(command.arguments, letters, names)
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
    return mysql(settings, tuple(files))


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


_LIBPQ_VARIABLES = {
    "host": "PGHOST", "hostaddr": "PGHOSTADDR", "port": "PGPORT", "user": "PGUSER",
    "password": "PGPASSWORD", "dbname": "PGDATABASE", "service": "PGSERVICE",
    "passfile": "PGPASSFILE", "sslmode": "PGSSLMODE", "sslcert": "PGSSLCERT",
    "sslkey": "PGSSLKEY", "sslrootcert": "PGSSLROOTCERT", "options": "PGOPTIONS",
}  # fmt: skip


@dataclass(frozen=True)
class Connection:
    #: `mysql` (MariaDB too) or `postgresql`.
    engine: str
    #: Empty, or a path, for a local socket.
    host: str
    password: str = field(repr=False)
    #: What the engine's command-line client needs in order to connect.
    options: tuple[str, ...]
    environment: Mapping[str, str] = field(repr=False)
    #: Where to look for that client before PATH.
    client_directory: str = ""


def mysql(settings: Mapping[str, str], option_files: tuple[str, ...] = ()) -> Connection:
    """From `host`, `port`, `socket`, `user`, `password` and `protocol`."""
    given = {name: value for name, value in settings.items() if value}
    host = given.get("host", "")
    # To these tools localhost means the socket, but given a port MariaDB's client turns to TCP.
    if host == "localhost" and "protocol" not in given:
        given.pop("port", None)
    names = ("host", "port", "socket", "user", "protocol")
    options = (*option_files, *(f"--{name}={given[name]}" for name in names if name in given))
    password = given.get("password", "")
    return Connection("mysql", host, password, options, {"MYSQL_PWD": password} if password else {})


def postgresql(settings: Mapping[str, str], environment: Mapping[str, str]) -> Connection:
    """From libpq's keywords. `dbname` may itself be a URL or a list of keywords."""
    given = {name: value for name, value in settings.items() if value}
    dbname = given.get("dbname", "")
    if re.match(r"postgres(ql)?://", dbname):
        given = {**given, "dbname": "", **_url_settings(dbname)}
    elif "=" in dbname:
        pairs = re.findall(r"(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(\S*))", dbname)
        keywords = {name: re.sub(r"\\(.)", r"\1", quoted or bare) for name, quoted, bare in pairs}
        given = {**given, "dbname": "", **keywords}
    variables = {
        variable: value
        for name, variable in _LIBPQ_VARIABLES.items()
        if (value := given.get(name) or environment.get(variable))
    }
    host = variables.get("PGHOSTADDR") or variables.get("PGHOST", "")
    return Connection("postgresql", host, variables.get("PGPASSWORD", ""), (), variables)


def from_url(url: str, environment: Mapping[str, str]) -> Connection:
    scheme = url.partition("://")[0].lower()
    if scheme in ("mysql", "mariadb"):
        settings = _url_settings(url)
        # With a password given, one in ~/.my.cnf must not override it.
        return mysql(settings, ("--no-defaults",) if settings.get("password") else ())
    if scheme in ("postgres", "postgresql"):
        return postgresql(_url_settings(url), environment)
    raise AgentError(
        "Give the database as mysql://USER:PASSWORD@HOST:PORT, mysql://USER@/?socket=PATH, "
        "postgresql://USER:PASSWORD@HOST:PORT/NAME, or 'none' to leave it alone."
    )


def _url_settings(url: str) -> dict[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return {}
    login, _, address = parts.netloc.rpartition("@")
    user, _, password = login.partition(":")
    first = address.split(",")[0]
    port = re.search(r":(\d+)$", first)
    host = (first[: port.start()] if port else first).strip("[]")
    settings = {
        "host": host,
        "port": port[1] if port else "",
        "user": user,
        "password": password,
        "dbname": parts.path[1:],
    }
    decoded = {name: unquote(value) for name, value in settings.items() if value}
    return {**decoded, **dict(parse_qsl(parts.query))}


def is_this_machine(host: str) -> bool:
    """Decided without connecting: only a machine's own addresses can be bound."""
    if host.lower() in ("", "localhost", socket.gethostname().lower()) or host[0] in "/@":
        return True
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
        return mysql(login, ("--no-defaults",)), passwords
    if prefix == "pg":
        login["host"] = login["host"] or "localhost"
        return postgresql(login, environment), passwords
    return None, passwords
