"""How a database's command-line client is told where to connect."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from benchdash_agent.messages import AgentError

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

    @property
    def transport(self) -> str:
        """`socket` or `tcp`; '' where the client's option files or its version decide."""
        if self.engine == "postgresql":
            if not self.host and "PGSERVICE" in self.environment:
                return ""
            return "socket" if self.host[:1] in ("", "/", "@") else "tcp"
        if "--protocol=tcp" in map(str.lower, self.options):
            return "tcp"
        if not self.host:
            return "socket" if any(o.startswith("--socket=") for o in self.options) else ""
        return "socket" if self.host == "localhost" else "tcp"


def mysql(settings: Mapping[str, str], client_options: tuple[str, ...] | None = None) -> Connection:
    """From `host`, `port`, `socket`, `user`, `password`, `protocol` and the `ssl-` files.

    Without `client_options` it connects as a benchmark's driver does: it reads no option files,
    and checks no certificate unless given a CA. MariaDB's client has checked by default since 11.4.
    """
    if client_options is None:
        check = "enable" if settings.get("ssl-ca") else "disable"
        client_options = ("--no-defaults", f"--loose-{check}-ssl-verify-server-cert")
    given = {name: value for name, value in settings.items() if value}
    host = given.get("host", "")
    # To these tools localhost means the socket, but given a port MariaDB's client turns to TCP.
    if host == "localhost" and "protocol" not in given:
        given.pop("port", None)
    names = ("host", "port", "socket", "user", "protocol", "ssl-ca", "ssl-cert", "ssl-key")
    options = (*client_options, *(f"--{name}={given[name]}" for name in names if name in given))
    password = given.get("password", "")
    return Connection("mysql", host, password, options, {"MYSQL_PWD": password} if password else {})


def postgresql(settings: Mapping[str, str], environment: Mapping[str, str]) -> Connection:
    """From libpq's keywords. `dbname` may itself be a URL or a list of keywords."""
    given = {name: value for name, value in settings.items() if value}
    dbname = given.get("dbname", "")
    if re.match(r"postgres(ql)?://", dbname):
        given = {**given, "dbname": "", **url_settings(dbname)}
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
        settings = url_settings(url)
        # With a password given, one in ~/.my.cnf must not override it.
        return mysql(settings, None if settings.get("password") else ())
    if scheme in ("postgres", "postgresql"):
        return postgresql(url_settings(url), environment)
    raise AgentError(
        "Give the database as mysql://USER:PASSWORD@HOST:PORT, mysql://USER@/?socket=PATH, "
        "postgresql://USER:PASSWORD@HOST:PORT/NAME, or 'none' to leave it alone."
    )


def url_settings(url: str) -> dict[str, str]:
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
