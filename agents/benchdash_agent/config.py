"""Where the server and the spool are: from options, then the environment, then a config file."""

from __future__ import annotations

import argparse
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from benchdash_agent.files import read_text
from benchdash_agent.messages import AgentError, command_line, did_you_mean

_NAMES = ("url", "project", "token", "spool", "ca_file")
_SYSTEM_FILE = Path("/etc/benchdash/agent.conf")


@dataclass(frozen=True)
class Config:
    url: str
    project: str
    token: str = field(repr=False)
    spool: Path
    ca_file: str
    #: The settings that were given as options, as words of a command.
    options: tuple[str, ...] = ()

    def command_line(self, *arguments: str) -> str:
        """A command for a hint, which reaches the same server and spool as this one."""
        return command_line(*arguments, *self.options)

    def missing(self) -> str:
        """What must yet be set to reach a project, as a sentence; empty if nothing."""
        unset = [f"BENCHDASH_{name.upper()}" for name in _NAMES[:3] if not getattr(self, name)]
        return f"Set {', '.join(unset)} in the environment or in {user_file()}." if unset else ""


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "server", "The token comes from BENCHDASH_TOKEN or the config file, never from an option."
    )
    group.add_argument("--url", help="the server's address [BENCHDASH_URL]")
    group.add_argument("--project", help="the project's name [BENCHDASH_PROJECT]")
    group.add_argument("--spool", metavar="DIR", help="where results wait [BENCHDASH_SPOOL]")
    group.add_argument("--ca-file", metavar="PEM", help="a private CA to trust [BENCHDASH_CA_FILE]")
    group.add_argument("--config", metavar="FILE", help="the config file [BENCHDASH_CONFIG]")


def load(options: argparse.Namespace) -> Config:
    from_file = _read_file(options.config or os.environ.get("BENCHDASH_CONFIG"))
    values = {
        name: (
            getattr(options, name, None)
            or os.environ.get(f"BENCHDASH_{name.upper()}")
            or from_file.get(name, "")
        ).strip()
        for name in _NAMES
    }
    if not re.fullmatch(r"[!-~]*", values["token"]):
        raise AgentError("The token has a space or a character outside ASCII. Copy it again.")
    spool = values["spool"] or _home("XDG_STATE_HOME", ".local/state") / "benchdash" / "spool"
    return Config(
        url=_base_url(values["url"]),
        project=values["project"],
        token=values["token"],
        spool=Path(os.path.abspath(os.path.expanduser(spool))),
        ca_file=os.path.expanduser(values["ca_file"]),
        options=tuple(
            f"--{name.replace('_', '-')}={value}"
            for name in (*_NAMES, "config")
            if (value := getattr(options, name, None))
        ),
    )


def user_file() -> Path:
    return _home("XDG_CONFIG_HOME", ".config") / "benchdash" / "agent.conf"


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(f"~/{default}"))


def _read_file(chosen: str | None) -> dict[str, str]:
    """Lines of `url = ...`. The variables' names work too, so a shell or systemd can share it."""
    usual = (path for path in (user_file(), _SYSTEM_FILE) if os.path.exists(path))
    path = Path(chosen) if chosen else next(usual, None)
    if path is None:
        return {}
    values = {}
    for number, line in enumerate(read_text(path, "config file").split("\n"), 1):
        line = re.sub(r"(^|\s)[#;].*", "", line).strip()
        if not line or line.startswith("["):
            continue
        setting = re.fullmatch(r"(?:export +)?(?:benchdash_)?([\w-]+)\s*[=:]\s*(.*)", line, re.I)
        if not setting:
            raise AgentError(f"{path}, line {number}: write NAME = VALUE.")
        name = setting[1].lower().replace("-", "_")
        if name not in _NAMES:
            raise AgentError(
                f"{path}, line {number}: no setting '{name}'. {did_you_mean(name, _NAMES)}"
            )
        values[name] = setting[2].strip("\"'")
    return values


def _base_url(url: str) -> str:
    if not url:
        return ""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in url or not re.fullmatch(r"[!-~]+", url):
        raise AgentError(
            "The server's address (--url or BENCHDASH_URL) must look like "
            "https://bench.example.org or http://10.0.0.5:8000, with no user name or password."
        )
    # People paste the API's root or a project's page too.
    path = re.sub(r"/(api/v1|p/[^/]+)(/.*)?$", "", parts.path).rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{path}"
