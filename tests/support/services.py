"""Throw-away PostgreSQL, PgBouncer, Redis and MariaDB servers. Each is a context manager."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
import redis

from tests.support.processes import Process, children_of, free_port, program, unprivileged


class _Service(Process):
    def __init__(self):
        # Not pytest's own folder: that is closed to other users, and too long for a socket's path.
        self.folder = Path(tempfile.mkdtemp(prefix="benchdash-test-"))
        self.port = free_port()

    def _define(self, command, **more):
        Process.__init__(self, command, self.folder / "log", self._answers, **more)

    def __exit__(self, *failure):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class PostgreSQL(_Service):
    """The user is `postgres`, without a password. `durable` keeps fsync on."""

    def __init__(self, *, durable=False):
        initdb, postgres = program("initdb", "postgresql"), program("postgres", "postgresql")
        super().__init__()
        owner, data = unprivileged(self.folder), self.folder / "data"
        subprocess.run(
            [initdb, "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"],
            check=True,
            capture_output=True,
            **owner,
        )
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", self.folder]
        fsync = [] if durable else ["-F"]
        self._define([postgres, "-D", data, *listen, *fsync], stop_signal=signal.SIGINT, **owner)

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def kill(self):
        """Each backend leads a process group of its own."""
        if self.child.poll() is None:
            self.child.send_signal(signal.SIGSTOP)
            for child in children_of(self.child.pid):
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
        super().kill()

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"db_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        try:
            psycopg.connect(self.url(), connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True


class PgBouncer(_Service):
    """In transaction mode. It takes its connections in turn, so a client's session changes."""

    def __init__(self, postgresql):
        bouncer = program("pgbouncer", "pgbouncer")
        super().__init__()
        self._behind = postgresql
        config = self.folder / "pgbouncer.ini"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgresql.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 3\nserver_round_robin = 1\n"
        )
        self._define([bouncer, config], **unprivileged(self.folder))

    def new_database(self):
        """The URL of a new, empty database, whose pool is already full of connections."""
        url = self._behind.new_database().replace(f":{self._behind.port}/", f":{self.port}/")
        with ExitStack() as stack:
            for _ in range(3):
                stack.enter_context(psycopg.connect(url)).execute("SELECT 1")
        return url

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Redis(_Service):
    """With `tls`, its certificate is for 127.0.0.1 alone, and signed by the throw-away `ca`."""

    def __init__(self, *, tls=False):
        server = program("redis-server", "redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        listen = ["--port", self.port]
        if tls:
            self.ca = self._certificate("ca")
            signed = ["-CA", self.ca, "-CAkey", self.ca.with_suffix(".key")]
            signed += ["-addext", "subjectAltName=IP:127.0.0.1"]
            own = self._certificate("redis", *signed, "-addext", "basicConstraints=CA:FALSE")
            self.url = f"rediss://127.0.0.1:{self.port}/0?ssl_ca_certs={self.ca}"
            listen = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            listen += ["--tls-cert-file", own, "--tls-key-file", own.with_suffix(".key")]
        self._define([server, "--bind", "127.0.0.1", *listen, "--save", "", "--dir", self.folder])

    def _certificate(self, name, *options):
        path = self.folder / f"{name}.pem"
        request = [program("openssl", "openssl"), "req", "-x509", "-subj", f"/CN={name}", "-nodes"]
        request += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        request += ["-addext", "keyUsage=digitalSignature,keyCertSign"]
        files = ["-out", path, "-keyout", path.with_suffix(".key")]
        subprocess.run([*request, *files, *options], check=True, capture_output=True)
        return path

    def _answers(self):
        try:
            return redis.Redis.from_url(self.url, retry=None).ping()
        except redis.ConnectionError:
            return False


class MariaDB(_Service):
    """Has the database `sbtest`, and `user` with `password`, over TCP and `socket`."""

    user = "sbtest"
    password = "kestrel-7-quartz"

    def __init__(self):
        install = program("mariadb-install-db", "mariadb-server")
        server = program("mariadbd", "mariadb-server")
        self.client = program("mariadb", "mariadb-client")
        super().__init__()
        owner = unprivileged(self.folder)
        self.socket = self.folder / "socket"
        common = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"]
        subprocess.run(
            [install, *common, "--auth-root-authentication-method=normal", "--skip-test-db"],
            check=True,
            capture_output=True,
            **owner,
        )
        grants = self.folder / "grants.sql"
        grants.write_text(
            "CREATE DATABASE IF NOT EXISTS sbtest;\n"
            f"GRANT ALL ON *.* TO {self.user}@localhost IDENTIFIED BY '{self.password}';\n"
        )
        listen = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.socket}"]
        self._define([server, *common, *listen, f"--init-file={grants}"], **owner)

    def sysbench_options(self):
        """Options that reach this server over its socket, for one small table."""
        return [
            "--db-driver=mysql",
            f"--mysql-socket={self.socket}",
            f"--mysql-user={self.user}",
            f"--mysql-password={self.password}",
            "--table-size=1000",
        ]

    def _answers(self):
        ask = [self.client, "--no-defaults", "-S", self.socket, "-u", "root", "-e", "USE sbtest"]
        return subprocess.run(ask, capture_output=True).returncode == 0
