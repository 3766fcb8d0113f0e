"""The database server's settings and counters, its process, and the storage under its data."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from typing import Any, Mapping

from benchdash_agent.capture.machines import Machine, MachineError, Session
from benchdash_agent.capture.waits import WaitSampler
from benchdash_agent.connection import Connection

_VARIABLES = {
    "mysql": "SHOW GLOBAL VARIABLES",
    "postgresql": """
        SELECT name, current_setting(name) FROM pg_settings UNION ALL
        SELECT 'background_pids', string_agg(pid::text, ' ') FROM pg_stat_activity
        WHERE datid IS NULL""",
}
_STATUS = "SHOW GLOBAL STATUS"
#: The second answer stands, so that the 17 kB of the first are not taken for the benchmark's.
_OPENING_STATUS = f"{_STATUS}; {_STATUS} LIKE 'Bytes_sent'"
#: PostgreSQL's statistics: the first version that has each, its rows, and a prefix for its columns.
_VIEWS = {
    "database": (0, "pg_stat_database", ""),
    "bgwriter": (0, "pg_stat_bgwriter", ""),
    "wal": (14, "pg_stat_wal", ""),
    "io": (16, "(SELECT * FROM pg_stat_io WHERE object <> 'wal')", "io_"),
    "checkpointer": (17, "pg_stat_checkpointer", "checkpointer_"),
    "wal_io": (18, "(SELECT * FROM pg_stat_io WHERE object = 'wal')", "wal_io_"),
}
#: A setting is kept only if its name suggests no secret and its value cannot be a path or a URL.
_PRIVATE_NAME = re.compile(r"pass|auth|secret|token|conninfo|command|user|init_|_key$|pids")
_PLAIN_VALUE = re.compile(r"[\w .,()*+~=-]{0,2000}")
#: Switches and limits, such as wal_init_zero=on, are no secret whatever their names suggest.
_HARMLESS = re.compile(r"(?i)[\w.]+=(on|off)|[\w.]+_(size|connections|timeout)=\d+[a-z]{0,3}")
#: A package's version may have a colon, as in 10.11.6-MariaDB-1:10.11.6+maria~ubu2204.
_VERSIONS = ("version", "version_comment", "server_version")
_SPARE_CONNECTIONS = 5


class DatabaseReader:
    """Reads the server before a run, and again in `finish`. Raises MachineError if it cannot.

    The client runs on the first of `clients` where it works. `host` is the machine of the
    server's process, if that is within reach.
    """

    def __init__(
        self, connection: Connection, clients: list[Machine], host: Machine | None
    ) -> None:
        self._connection = connection
        self._clients = clients
        self._host = host
        #: The id of the server's process on `host`, or '' if it was not found.
        self.pid = ""
        self._waits: WaitSampler | None = None
        #: Whether the server answers although `host` shows no such process, as through a tunnel.
        self.seems_elsewhere = False
        variables = self._ask(_VARIABLES[connection.engine])
        self.part: dict[str, Any] = {
            "format": 1,
            "engine": connection.engine,
            "variables": {
                name: value
                for name, value in variables.items()
                if name in _VERSIONS
                or _HARMLESS.fullmatch(f"{name}={value}")
                or (_PLAIN_VALUE.fullmatch(value) and not _PRIVATE_NAME.search(name))
            },
        }
        if host:
            with suppress(MachineError):
                self._inspect(host, variables)
        major = int(variables.get("server_version_num") or 0) // 10000
        self._views = [name for name, (since, _, _) in _VIEWS.items() if since <= major]
        try:
            self._counters = self._read_counters()
        except MachineError:
            # A server derived from PostgreSQL may lack a view that its version should have.
            if not major:
                raise
            self._views = ["database"]
            self._counters = self._read_counters()
        if connection.engine == "postgresql":
            self.part["views"] = self._views
        self._io = self._read_io()

    def wait_sampler(self, clients: int) -> WaitSampler | None:
        """None if it cannot connect, or could take a connection that one of `clients` needs."""
        limit = self.part["variables"].get("max_connections", "")
        if limit.isdigit() and clients + _SPARE_CONNECTIONS > int(limit):
            return None
        script = f"echo {Session.READY}; {_client_script(self._connection)}"
        with suppress(MachineError):
            self._waits = WaitSampler(Session(self._clients[0], script), self._connection.engine)
        return self._waits

    def finish(self) -> None:
        counters, io = self._read_counters(_STATUS), self._read_io()
        if self._waits and "bytes_sent" in counters:
            counters["bytes_sent"] -= self._waits.bytes_sent
        self.part["counters"] = {
            name: pair
            for name, pair in _pairs(self._counters, counters).items()
            if pair[0] != pair[1]
        }
        if self._io and io:
            self.part["process"]["io"] = _pairs(self._io, io)

    def _inspect(self, host: Machine, variables: Mapping[str, str]) -> None:
        parents = engine_processes(host, self._connection.engine)
        self.seems_elsewhere = not parents
        pid = find_server(host, parents, variables)
        if not pid:
            return
        self.part["process"] = describe_process(host, pid)
        self.pid = pid
        # PostgreSQL tells only a superuser where its data is, but always works in that directory.
        directory = variables.get("datadir") or variables.get("data_directory")
        directory = directory or host.run(f"readlink /proc/{pid}/cwd").strip()
        self.part["storage"] = describe_storage(host, pid, directory)

    def _read_counters(self, mysql_query: str = _OPENING_STATUS) -> dict[str, int]:
        is_mysql = self._connection.engine == "mysql"
        values = self._ask(mysql_query if is_mysql else _statistics_query(self._views))
        return {name: int(text) for name, text in values.items() if re.fullmatch("[0-9]+", text)}

    def _read_io(self) -> dict[str, int]:
        return io_totals(self._host, self.pid) if self._host and self.pid else {}

    def _ask(self, query: str) -> dict[str, str]:
        script = _client_script(self._connection, query)
        failures = []
        for machine in self._clients:
            try:
                rows = [line.partition("\t") for line in machine.run(script).splitlines()]
            except MachineError as failure:
                failures.append(failure)
                continue
            self._clients = [machine]
            return {name.lower(): value for name, tab, value in rows if tab}
        raise failures[0]


def _statistics_query(views: list[str]) -> str:
    rows = " UNION ALL ".join(
        f"SELECT '{prefix}'::text AS prefix, row_to_json(v) AS counters FROM {source} v"
        for _, source, prefix in (_VIEWS[name] for name in views)
    )
    return (
        f"SELECT prefix || key, sum(value::numeric) FROM ({rows}) s, json_each_text(counters) "
        "WHERE value ~ '^[0-9]+$' GROUP BY 1"
    )


def _pairs(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, list[int]]:
    return {name: [before[name], after[name]] for name in before if name in after}


def _client_script(connection: Connection, query: str = "") -> str:
    """Without a query, the client reads statements from its input.

    The password travels in the client's environment, where `ps` does not show it.
    """
    environment = dict(connection.environment)
    if connection.engine == "mysql":
        programs = ["mariadb", "mysql"]
        arguments = [*connection.options, "--connect-timeout=5", "-N", "-B"]
        arguments += ["-e", query] if query else ["--unbuffered"]
    else:
        programs = ["psql"]
        environment["PGCONNECT_TIMEOUT"] = "5"
        arguments = [*connection.options, "-X", "-w", "-q", "-A", "-t", "-F", "\t"]
        arguments += ["-c", query] if query else ["-v", "ON_ERROR_STOP=1"]
    if connection.client_directory:
        programs = [f"{connection.client_directory}/{name}" for name in programs] + programs
    exports = "".join(f"export {name}={shlex.quote(text)}; " for name, text in environment.items())
    return (
        f"{exports}for client in {shlex.join(programs)}; do "
        f'if command -v "$client" >/dev/null; then exec "$client" {shlex.join(arguments)}; fi; '
        f"done; echo '{programs[-1]} is not installed'; exit 127"
    )


_PROGRAMS = {"mysql": "mysqld|mariadbd|mysqld-debug", "postgresql": "postgres|postmaster"}
_LIBRARY = re.compile(r"malloc|hoard|^libc[.-]|^ld-musl")
#: Prints the name and model of each disk beneath a block device's directory in /sys.
_DISKS = r"""
disks() {
  [ -d "$1" ] && cd -P "$1" || return 0
  [ -e partition ] && cd ..
  set -- "$PWD"/slaves/*
  if [ -e "$1" ]; then for slave; do (disks "$slave"); done
  else echo "${PWD##*/} $(cat device/model 2>/dev/null)"; fi
}
"""


def engine_processes(machine: Machine, engine: str) -> dict[str, str]:
    """The id of each of the engine's processes, with that of its parent."""
    listing = machine.run(
        f"cat /proc/[0-9]*/stat 2>/dev/null | grep -E '^[0-9]+ \\(({_PROGRAMS[engine]})\\) [^Z]'; :"
    )
    return {fields[0]: fields[3] for fields in map(str.split, listing.splitlines())}


def find_server(machine: Machine, parents: Mapping[str, str], variables: Mapping[str, str]) -> str:
    """The id of the server that reported `variables`, or '' unless one process is clearly it."""
    pid_file, port = variables.get("pid_file"), variables.get("port")
    servers = [pid for pid, parent in parents.items() if parent not in parents]
    named = [parents.get(pid) for pid in variables.get("background_pids", "").split()]
    if pid_file:
        named += (machine.read([pid_file]).get(pid_file) or "").split()[:1]
    if found := next((pid for pid in servers if pid in named), None):
        return found
    # In a container the server knows itself by other ids, and its pid file may be out of reach.
    commands = machine.read([f"/proc/{pid}/cmdline" for pid in servers])
    ports = {
        path.split("/")[2]: re.findall(r"(?:--port[=\0]|-[pP]\0?)(\d+)", command or "")
        for path, command in commands.items()
    }
    possible = [pid for pid, stated in ports.items() if port in stated]
    possible = possible or [pid for pid, stated in ports.items() if not stated]
    return possible[0] if len(possible) == 1 else ""


def describe_process(machine: Machine, pid: str) -> dict[str, list[str]]:
    def distinct(name: str, field: int) -> list[str]:
        script = f"awk '!seen[${field}]++ {{ print ${field} }}' /proc/{pid}/{name} 2>/dev/null; :"
        return machine.run(script).split()

    files = {path.rpartition("/")[2] for path in distinct("maps", 6)}
    return {
        "libraries": sorted(name for name in files if _LIBRARY.search(name)),
        "numa_policies": sorted(distinct("numa_maps", 2)),
    }


def io_totals(machine: Machine, pid: str) -> dict[str, int]:
    """The I/O of a process and its children. Linux adds a child's to its parent's when it ends."""
    children = f"/proc/{pid}/task/{pid}/children"
    for _ in range(3):
        family = (machine.read([children]).get(children) or "").split()
        files = machine.read([*(f"/proc/{member}/io" for member in (*family, pid)), children])
        # A child that ended meanwhile could be counted twice, or not at all.
        if (files.pop(children, None) or "").split() == family and all(files.values()):
            totals: dict[str, int] = {}
            for name, value in re.findall(r"(\w+): (\d+)", "\n".join(filter(None, files.values()))):
                totals[name] = totals.get(name, 0) + int(value)
            return totals
    return {}


def describe_storage(machine: Machine, pid: str, directory: str) -> dict[str, Any]:
    quoted = shlex.quote(directory)
    real = machine.run(f"readlink -f {quoted} 2>/dev/null || printf %s {quoted}").rstrip("\n")
    table = f"/proc/{pid}/mountinfo"
    holder: tuple[str, str, str, str] | None = None
    for line in (machine.read([table]).get(table) or "").splitlines():
        place, _, kind = (half.split() for half in line.partition(" - "))
        point = re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), place[4]).rstrip("/") + "/"
        if f"{real}/".startswith(point) and len(point) >= len(holder[0] if holder else ""):
            holder = (point, place[2], kind[0], kind[1])
    if holder is None:
        return {}
    _, device, filesystem, source = holder
    # btrfs gives a device number of its own making, but names the real device as its source.
    listing = machine.run(
        f"{_DISKS} block=/sys/dev/block/{shlex.quote(device)}; [ -d $block ] || "
        f'block=/sys/class/block/$(basename "$(readlink -f -- {shlex.quote(source)})"); '
        '[ -e "$block/dev" ] && disks "$block"; :'
    )
    rows = (line.partition(" ") for line in listing.splitlines())
    disks = [{"name": name, "model": model.strip()} for name, _, model in rows]
    return {"filesystem": filesystem, "disks": disks}
