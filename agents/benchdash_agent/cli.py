"""The `benchdash-agent` command."""

from __future__ import annotations

import argparse
import importlib
import signal
import sys
from typing import Any, NoReturn, Sequence

from benchdash_agent import __version__
from benchdash_agent.execution import Interrupted, on_stop
from benchdash_agent.messages import AgentError, command_line, say

#: Each subcommand's module in `commands`, whose `register(subparsers)` adds a parser with a
#: `handler` that returns the exit status. Only the one in use is loaded, to keep memory small.
COMMANDS = {
    "run": "run", "plan": "plan", "push": "push", "flush": "queue", "status": "queue",
    "snapshot": "snapshot", "gate": "gate",
}  # fmt: skip


class _Parser(argparse.ArgumentParser):
    """Takes no abbreviations, which a new option could make ambiguous in someone's script."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        options = _parse(list(sys.argv[1:] if argv is None else argv))
        with on_stop(_interrupt):
            return int(options.handler(options))
    except Interrupted as stop:
        say("Stopped.")
        return 128 + stop.signal_number
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except AgentError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    except Exception:
        # Left to itself Python would exit with 1, which to `gate` means a regression.
        sys.excepthook(*sys.exc_info())
        say("error: The agent failed. Try the one at your server's /agent.pyz, or report this.")
    return 2


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog=command_line(),
        description="Runs database benchmarks and uploads their output to a benchdash server.",
    )
    parser.add_argument("--version", action="version", version=f"benchdash-agent {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    chosen = [module for name, module in COMMANDS.items() if [name] == arguments[:1]]
    for module in chosen or dict.fromkeys(COMMANDS.values()):
        importlib.import_module(f"benchdash_agent.commands.{module}").register(subparsers)
    if not arguments:
        parser.exit(2, parser.format_help())
    return parser.parse_args(arguments)


def _interrupt(signal_number: int) -> NoReturn:
    raise Interrupted(signal_number)
