"""The command line. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import dpbandit
from dpbandit import interrupts
from dpbandit.checks import InputError
from dpbandit.cli import audit, data, experiments, scoreboard

app = typer.Typer(
    help="Differentially private contextual bandits.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _group in (experiments, data, audit, scoreboard):
    app.add_typer(_group.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dpbandit {dpbandit.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The options that stand before a command."""


def main() -> None:
    # Full collections would walk the libraries' lasting objects, during imports and again at exit.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # tables hold ε and ±
    try:
        with interrupts.unwinding():
            app(prog_name="dpbandit")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        sys.exit(f"error: {error}")
