"""The `headstart` command. Exit status: 0 fine, 1 a check or a run failed, 2 bad input."""

import gc
import io
import sys
from typing import Any

import click

from headstart.commands import checking, computing, manuscript, predicting, starting
from headstart.errors import InputError

INTERRUPTED = 130
# At Python's 700, the search for cycles is about a tenth of the time that importing torch takes.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _BadInput(str(error)) from None
        except KeyboardInterrupt:
            click.echo(
                "\nInterrupted. Nothing finished is lost; the same command goes on.", err=True
            )
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        *starting.COMMANDS,
        *computing.COMMANDS,
        *predicting.COMMANDS,
        *checking.COMMANDS,
        *manuscript.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="headstart")
def main() -> None:
    """Run a learning-curve study, and publish it from one validated file."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):  # redirected on Windows, they cannot hold a Δ
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
