"""A command in a hint works when it is pasted into the shell that started the agent."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agent import ACCEPTED, ScriptedServer
from tests.support.shared import ROOT


@pytest.mark.parametrize(
    "started", ["python3 agent.pyz", "python3 'my $agent.pyz'", "python3 -m benchdash_agent", "bd"]
)
def test_the_hint_to_flush_repeats_the_program_and_its_settings(agent, pyz, started):
    for name in ("agent.pyz", "my $agent.pyz"):
        shutil.copy(pyz, agent.folder / name)
    (agent.folder / "bin" / "python3").symlink_to(Path(sys.executable).resolve())
    script = "#!/usr/bin/env python3\nfrom benchdash_agent.cli import main\nexit(main())"
    agent.file("bin/bd", script).chmod(0o755)
    agent.file("a.log", "result")
    env = {**agent.env, "BENCHDASH_TOKEN": "t", "PYTHONPATH": str(ROOT / "agents")}

    def shell(line):
        return subprocess.run(
            line, shell=True, env=env, cwd=agent.folder, capture_output=True, text=True
        )

    with ScriptedServer((429, {}, b""), ACCEPTED) as server:
        pushed = shell(
            f'{started} push a.log --url {server.url} --project lab --spool "it\'s here"'
        )
        hint = pushed.stderr.partition("Send with: ")[2]
        assert hint.startswith(f"{started} flush ")
        assert "Sent 1 result." in shell(hint).stderr
