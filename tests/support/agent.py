"""The built agent.pyz, driven as a person would drive it, and stand-ins for what it talks to."""

import json
import os
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.shared import FIXTURES

SYSBENCH_LOG = FIXTURES / "sysbench" / "cpu.log"
ACCEPTED = (201, {}, {"id": "u", "url": "", "run_count": 1, "duplicate_count": 0, "warnings": []})


def oldest_python():
    """Python 3.8, from PATH or pyenv, or None."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for path in [*pyenv.glob("versions/3.8*/bin/python"), shutil.which("python3.8")]:
        # pyenv's shim is on PATH even when it leads nowhere.
        if path and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return str(path)
    return None


class Agent:
    """An agent with its own home, spool and `bin` directory, all under `folder`."""

    def __init__(self, command, folder):
        self.command, self.folder = list(command), folder
        self.spool = folder / "spool"
        (folder / "bin").mkdir()
        (folder / "agent.conf").touch()
        self.env = {
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
            "HOME": str(folder),
            "BENCHDASH_SPOOL": str(self.spool),
            "BENCHDASH_CONFIG": str(folder / "agent.conf"),
        }

    def aim_at(self, url, project="lab", token="bd-test-token"):
        self.env.update(BENCHDASH_URL=url, BENCHDASH_PROJECT=project, BENCHDASH_TOKEN=token)

    def __call__(self, *arguments, status=0, stdin=subprocess.DEVNULL, **variables):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env={**self.env, **variables},
            cwd=self.folder,
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def start(self, *arguments):
        return subprocess.Popen(
            [*self.command, *map(str, arguments)],
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def program(self, name, script):
        """Put a shell script first on the agent's PATH."""
        path = self.folder / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def file(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def queued(self):
        return [Spooled(path) for path in sorted(self.spool.glob("queue/[!.]*"))]

    def spooled_bytes(self):
        return b"".join(path.read_bytes() for path in self.spool.rglob("*") if path.is_file())


class Spooled:
    def __init__(self, path):
        self.path = path
        self.record = json.loads((path / "entry.json").read_text())
        self.meta = self.record["meta"]
        self.parts = {part.name: part.read_bytes() for part in path.glob("parts/[!.]*")}
        self.warnings = [notice["code"] for notice in self.meta.get("warnings", ())]


@dataclass
class Raw:
    """A reply as bytes: `start`, and then `forever` again and again until the client hangs up."""

    start: bytes
    forever: bytes = b""
    pause_s: float = 0


_OK, _BODY = b"HTTP/1.1 200 OK\r\n", json.dumps(ACCEPTED[2]).encode()
_CHUNKED = _OK + b"Transfer-Encoding: chunked\r\n\r\n"
#: Replies that no request may take for a success. Those cut off hold a receipt as far as they go.
BROKEN_REPLIES = {
    "nothing": Raw(b""),
    "not HTTP": Raw(b"SSH-2.0-OpenSSH\r\n"),
    "cut in the headers": Raw(_OK + b"Content-Ty"),
    "cut before its length": Raw(_OK + b"Content-Length: 999\r\n\r\n" + _BODY),
    "cut before the last chunk": Raw(_CHUNKED + b"%x\r\n%s\r\n" % (len(_BODY), _BODY)),
    "huge length": Raw(_OK + b"Content-Length: " + b"9" * 30 + b"\r\n\r\n" + _BODY),
    "negative chunk": Raw(_CHUNKED + b"-5\r\n" + _BODY),
    "dripping headers": Raw(_OK + b"X-Slow: ", b"x", 0.01),
    "dripping body": Raw(_OK + b"\r\n" + _BODY, b" ", 0.01),
    "endless body": Raw(_OK + b"\r\n", b" " * 65536),
    "endless redirect": Raw(b"HTTP/1.1 302 Found\r\nLocation: //[\r\n\r\n", b" " * 65536),
    "endless continue": Raw(b"", b"HTTP/1.1 100 Continue\r\n\r\n", 0.001),
    "empty": (200, {}, b""),
    "a proxy's page": (200, {"Content-Type": "text/html"}, b"<html>Sign in</html>"),
    "an error as 200": (200, {}, {"code": "denied", "message": "No."}),
    "other JSON": (200, {}, {"run_count": "many", "status": "done", "url": "/sign-in"}),
    "a list": (200, {}, [1]),
    "deep JSON": (200, {}, b"[" * 100_000),
}
ODD_RETRY_AFTERS = [
    "Fri, 31 Dec 99999 23:59:59 GMT", "Fri, 31 Dec 9999 23:59:59 GMT", "-5", "NaN", "inf", "1e999",
    "9" * 5000, "1 Jan 2030 1.2.3.4 GMT", "1 Jan " + "9" * 30 + " 00:00", "\xb2", " ",
]  # fmt: skip
NO_ROUTE = (404, {}, {"code": "not-found", "message": "No such route."})


class ScriptedServer:
    """Gives its replies in turn, then repeats the last.

    A reply is (status, headers, JSON or bytes), a `Raw`, or a function
    of the path and the body that returns either. The agent's empty dry run, which follows a
    failure, is listed in `checks` and gets the same reply as that failure, or else `check`.
    Several uploads in one request are listed in `groups`, and get `group` or else 0.1.0's reply.
    """

    def __init__(self, *replies, tls=None, reads_body=True, check=None, group=NO_ROUTE):
        self.replies, self.requests, self.checks, self.groups = list(replies), [], [], []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                size = int(self.headers.get("Content-Length", 0))
                sent = self.rfile.read(size) if reads_body else b""
                if self.path.endswith("/experiments/"):  # As release 0.1.0 answers a report.
                    reply = NO_ROUTE
                elif self.path.endswith("/uploads/several/"):
                    owner.groups.append(sent)
                    reply = group
                elif b'filename="check"' in sent:
                    owner.checks.append(self.path)
                    reply = check or owner.latest
                else:
                    owner.requests.append((self.path, sent))
                    reply = owner.latest = owner.replies[0]
                    owner.replies = owner.replies[1:] or owner.replies
                reply = reply(self.path, sent) if callable(reply) else reply
                with suppress(OSError):
                    self.answer(reply)

            def answer(self, reply):
                if isinstance(reply, Raw):
                    self.wfile.write(reply.start)
                    while reply.forever:
                        self.wfile.write(reply.forever)
                        time.sleep(reply.pause_s)
                    return
                status, headers, body = reply
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._server.shutdown()
        self._server.server_close()
