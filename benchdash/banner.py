"""What `benchdash serve` prints once it is ready."""

import socket
from ipaddress import ip_address
from textwrap import indent

from django.conf import settings

from benchdash import __version__
from runs.web.connecting import agent_steps, is_in_container, token_step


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
