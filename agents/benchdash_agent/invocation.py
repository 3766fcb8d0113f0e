"""Commands for hints, which name the agent the way it was started."""

from __future__ import annotations

import os
import shlex
import shutil
import sys


def command_line(*arguments: str) -> str:
    """A line to paste into the shell that started the agent. End a message with it."""
    return shlex.join([*_program(), *arguments])


def _program() -> list[str]:
    python = _as_typed(sys.executable or "python3")
    module = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", None)
    if module == "benchdash_agent.__main__":
        return [python, "-m", "benchdash_agent"]
    # Python gives this name to the __main__.py of an archive, such as agent.pyz.
    if module == "__main__":
        return [python, sys.argv[0]]
    return [_as_typed(sys.argv[0])]


def _as_typed(path: str) -> str:
    """The bare name, if that finds this very program on the PATH."""
    name = os.path.basename(path)
    return name if shutil.which(name) == path else path
