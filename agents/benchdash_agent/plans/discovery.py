"""Finds the database for a first plan. It reads /proc, and connects to nothing."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from benchdash_agent.connection import url_settings
from benchdash_agent.messages import AgentError

ENGINES = {
    "mariadb": "mysql",
    "mysql": "mysql",
    "postgres": "postgresql",
    "postgresql": "postgresql",
}
_LISTENING = 0x10000


@dataclass(frozen=True)
class Database:
    engine: str
    #: Any of `host`, `port`, `socket`, `user`, `password` and `dbname`.
    settings: dict[str, str] = field(repr=False)

    @property
    def url(self) -> str:
        """Of one that was found."""
        query = "&".join(f"{key}={quote(value)}" for key, value in self.settings.items())
        return f"{self.engine}:///?{query}"


def database_for(named: str, proc: Path = Path("/proc")) -> Database:
    """`named` is a URL, an engine, or '' for whichever runs here."""
    scheme, is_url, _ = named.partition("://")
    engine = ENGINES.get(scheme.lower(), "")
    if named and not engine:
        raise AgentError(
            "--new knows mariadb, mysql and postgresql. Give --db one of these, or a URL such as "
            "mysql://USER@HOST:PORT/NAME."
        )
    if is_url:
        if not (settings := url_settings(named)) and named.partition("://")[2].strip("/"):
            raise AgentError(
                "--db is no URL that can be read. Write it as ENGINE://USER@HOST/NAME."
            )
        return Database(engine, settings)
    found = [one for one in running_databases(proc) if engine in ("", one.engine)]
    if len(found) > 1:
        choices = "".join(f"\n  --db '{one.url}'" for one in found)
        raise AgentError(f"Several databases run on this machine. Choose one with:{choices}")
    if not (found or engine):
        raise AgentError(
            "No MariaDB, MySQL or PostgreSQL has a socket on this machine. Start one, or name it "
            "with --db mariadb, --db postgresql or --db mysql://USER@HOST:PORT/NAME."
        )
    return found[0] if found else Database(engine, {})


def running_databases(proc: Path = Path("/proc")) -> list[Database]:
    named = _sockets_of_mysql_processes(proc)
    found = {}
    for path in _listening_sockets(proc):
        folder, name = os.path.split(path)
        if port := re.fullmatch(r"\.s\.PGSQL\.(\d+)", name):
            # One server may listen in several folders.
            found[port[1]] = Database("postgresql", {"host": folder, "port": port[1]})
        elif (path in named or re.search("mysql|maria", path)) and not name.startswith("mysqlx"):
            found[path] = Database("mysql", {"socket": path})
    return list(found.values())


def _listening_sockets(proc: Path) -> list[str]:
    try:
        lines = os.fsdecode((proc / "net" / "unix").read_bytes()).splitlines()[1:]
    except OSError:
        return []
    rows = [row for row in (line.split(None, 7) for line in lines) if len(row) == 8]
    return sorted(r[7] for r in rows if int(r[3], 16) & _LISTENING and os.path.exists(r[7]))


def _sockets_of_mysql_processes(proc: Path) -> set[str]:
    """From their command lines, or from the option file that those name."""
    sockets = set()
    for path in proc.glob("[0-9]*/cmdline"):
        with suppress(OSError):
            program, *words = os.fsdecode(path.read_bytes()).split("\0")
            if os.path.basename(program) in ("mysqld", "mariadbd"):
                options = dict(word.split("=", 1) for word in words if "=" in word)
                sockets.add(options.get("--socket", ""))
                text = Path(options.get("--defaults-file", "/etc/my.cnf")).read_text(
                    "utf-8", "replace"
                )
                sockets.update(re.findall(r"(?m)^\s*socket\s*=\s*[\"']?([^\s\"'#]+)", text))
    return sockets
