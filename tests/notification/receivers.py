"""A webhook and a mail server on loopback, which keep what they are sent."""

import json
import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller


@contextmanager
def webhook():
    """Has `url`, `port`, the JSON `received`, and the `status` to answer with."""
    hook = SimpleNamespace(received=[], status=200)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if hook.status == 200:
                hook.received.append(body)
            self.send_response(hook.status)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.port = server.server_port
        hook.url = f"json://robot:hunter2@127.0.0.1:{hook.port}/s3cret-path"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hook
        finally:
            server.shutdown()


@contextmanager
def mail_server():
    """Has `url`, and the messages `received`."""
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(Handler(), "127.0.0.1", port, server_hostname="localhost")
    controller.start()
    try:
        url = f"mailto://127.0.0.1:{port}?from=lab@example.org&to=team@example.org"
        yield SimpleNamespace(url=url, received=received)
    finally:
        controller.stop()
