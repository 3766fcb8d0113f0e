"""The web server: gunicorn, with threads, on a socket that is opened before anything slow."""

import errno
import fcntl
import logging
import os
import shutil
import socket
import struct
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from ipaddress import ip_address
from pathlib import Path
from textwrap import indent
from typing import Any

from celery.signals import task_postrun
from django.conf import settings
from django.core.management.base import CommandError
from django.db import connections
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from benchdash import __version__, celery_app, maintenance, memory
from runs.background import dispatch
from runs.web.connecting import agent_steps, is_in_container, token_step

_THREADS = 16
#: How long requests under way may take to finish after SIGTERM.
_GRACE_S = 30
#: The processes of a server that was killed outright hold its port for a second more.
_PORT_WAIT_S = 2
_SCRATCH_PREFIX = "benchdash-serve-"


def listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536):
        raise CommandError(f"--bind takes HOST:PORT, such as 0.0.0.0:8000, not {address!r}.")
    host = host.strip("[]") or "127.0.0.1"
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    give_up_at = time.monotonic() + _PORT_WAIT_S
    while True:
        try:
            listener = socket.create_server(
                (host, int(port)), family=family, backlog=2048, dualstack_ipv6=host == "::"
            )
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                cause = str(error.strerror).partition(" (")[0]
                raise CommandError(
                    f"Cannot listen on {address}: {cause}. "
                    "Give --bind an address of this machine and a port from 1024 up."
                ) from None
            if time.monotonic() > give_up_at:
                raise CommandError(
                    f"Port {port} is in use, perhaps by another benchdash. "
                    "Stop that, or choose another port with --bind HOST:PORT."
                ) from None
            time.sleep(0.1)
    # Connections inherit these. A client that vanishes in mid-request would keep its thread.
    for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        timeval = struct.pack("ll", settings.LIMITS.silent_seconds, 0)
        listener.setsockopt(socket.SOL_SOCKET, direction, timeval)
    return listener


def serve(listener: socket.socket, processes: int, when_ready: Callable[[], None]) -> None:
    """Serves until a signal ends the process."""
    scratch = _scratch_folder()
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
    config = {
        "bind": f"fd://{listener.detach()}",
        "workers": processes,
        "threads": _THREADS,
        "preload_app": True,
        # A process is silent while one call into C holds the interpreter, as a huge upload's can.
        "timeout": 300,
        "graceful_timeout": _GRACE_S,
        "limit_request_line": 8190,
        "worker_tmp_dir": scratch,
        "loglevel": "warning",
        "control_socket_disable": True,
        "on_starting": _share_log,
        "post_request": lambda worker, request, environ, response: memory.release_if_grown(),
        "when_ready": lambda server: when_ready(),
        "on_exit": lambda server: shutil.rmtree(scratch, ignore_errors=True),
    }
    if not settings.REDIS_URL:
        config["post_worker_init"] = lambda worker: maintenance.start()
        config["worker_exit"] = lambda server, worker: dispatch.drop_queue()
    _Gunicorn(config).run()


def prepare_to_fork() -> None:
    """What a server or a worker does once, so that the processes forked from it need not."""
    # These would otherwise delay each process's first comparison.
    import_module("runs.compare.compute")
    import_module("scipy.special")
    if settings.REDIS_URL:
        import_module("kombu.transport.redis")
    celery_app.finalize()
    connections.close_all()
    memory.share_with_children()
    task_postrun.connect(_release_memory)


def _release_memory(**_: Any) -> None:
    memory.release_if_grown()


def _share_log(server: Any) -> None:
    server.log.error_log.handlers = logging.getLogger().handlers


def _scratch_folder() -> str:
    """A folder for what the processes share. It is in memory where possible: metrics are mapped
    files, and writing to one on a full disk would kill the process."""
    parent = Path("/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir())
    # A server keeps its folder locked, so one that can be locked was left by a kill -9.
    for lock in parent.glob(f"{_SCRATCH_PREFIX}*/lock"):
        with suppress(OSError):
            if lock.parent.lstat().st_uid == os.getuid():
                with lock.open() as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(lock.parent)
    folder = tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent)
    descriptor, name = tempfile.mkstemp(dir=folder)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.rename(name, Path(folder, "lock"))
    return folder


class _Gunicorn(BaseApplication):
    def __init__(self, config: dict[str, Any]) -> None:
        self._config = config
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._config.items():
            # Older releases of gunicorn have no control socket to switch off.
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> Any:
        from benchdash.wsgi import application

        get_resolver().resolve("/healthz")  # Imports every view.
        prepare_to_fork()
        return application


def banner(host: str, port: int, sign_in_path: str | None) -> str:
    """`host` is the numeric address that the server listens on."""
    address = ip_address(host)
    here = "127.0.0.1" if address.is_unspecified else f"[{host}]" if ":" in host else host
    site = settings.PUBLIC_URL or f"http://{here}:{port}"
    for_agents = site
    # A container's own name means nothing outside it.
    if address.is_unspecified and not (settings.PUBLIC_URL or is_in_container()):
        for_agents = f"http://{socket.gethostname()}:{port}"
    lines = ["", f"benchdash {__version__} is at {site}", f"  {_storage()}", ""]
    if sign_in_path:
        lines += [
            "Create the first administrator with this link, which works once:",
            f"  {site}{sign_in_path}",
            "",
        ]
    lines.append("To connect an agent, paste these, or those in a project's settings:")
    for step in [token_step("my-lab"), *agent_steps(for_agents, "my-lab")]:
        lines += [f"  # {step.text}", indent(step.commands, "  ")]
    if address.is_loopback and not settings.PUBLIC_URL:
        lines.append(f"Only this machine can connect. For others, add --bind 0.0.0.0:{port}.")
    return "\n".join([*lines, "", ""])


def _storage() -> str:
    database = settings.DATABASE
    if settings.USES_SQLITE:
        kept = f"Data is in {database['NAME']}."
    else:
        kept = f"Data is in the PostgreSQL database {database['NAME']}."
    return kept + (" Comparisons need `benchdash worker`." if settings.REDIS_URL else "")
