"""The steps that connect an agent, for the start-up banner, an empty project and the settings.

Every command works as it is pasted, so none has a placeholder.
"""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

_MANAGE = Path(__file__).resolve().parents[2] / "manage.py"


@dataclass(frozen=True, slots=True)
class SetupStep:
    text: str
    commands: str


def token_step(slug: str) -> SetupStep:
    """For those who run the server, as it names its files. If it fails, it sets nothing."""
    place = "In the container of the server" if is_in_container() else "On the server"
    if os.environ.get("DATABASE_URL"):
        place += ", with its DATABASE_URL set"
    return SetupStep(
        f"{place}, make a token. This sets it, and prints the line that sets it elsewhere:",
        f"token=$({_server_command()} token {slug} --scope upload) &&\n"
        '  export BENCHDASH_TOKEN="$token" && echo "export BENCHDASH_TOKEN=$token"',
    )


def exports(site: str, slug: str = "", token: str = "") -> str:
    """What is not given stays as the shell has it."""
    values = {"URL": site, "PROJECT": slug, "TOKEN": token}
    return "\n".join(
        f"export BENCHDASH_{name}={shlex.quote(value)}" for name, value in values.items() if value
    )


def agent_steps(site: str, slug: str, token: str = "") -> list[SetupStep]:
    agent = shlex.quote(f"{site}/agent.pyz")
    return [
        SetupStep(
            "On the machine that runs the benchmark, fetch the agent. It needs only Python 3.8:",
            f"{exports(site, slug, token)}\ncurl -O {agent} --fail",
        ),
        SetupStep("With sysbench installed, run a short sweep and label it:", sweep_command("old")),
    ]


def sweep_command(build: str) -> str:
    return (
        f"python3 agent.pyz run --label build={build} --threads 1,2 --repeat 3 \\\n"
        "  -- sysbench cpu --events=1000 run"
    )


def is_in_container() -> bool:
    return os.path.exists("/.dockerenv")


def _server_command() -> str:
    """`benchdash`, as it reaches this server's data from any folder and with any PATH."""
    words = [sys.executable, *([str(_MANAGE)] if _MANAGE.exists() else ["-m", "benchdash"])]
    if os.environ.get("BENCHDASH_DATA_DIR"):
        return f"BENCHDASH_DATA_DIR={shlex.quote(str(settings.DATA_DIR))} {shlex.join(words)}"
    return shlex.join(words)
