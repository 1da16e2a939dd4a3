"""The `evpupil` command. Each subcommand is one function in a module of its own name.

Those modules import their libraries inside the function, so that every command starts quickly.
"""

import sys
from importlib import import_module
from typing import Annotated

import typer

from evpupil.cli.shared import exit_on_sigterm, explain, plain_warnings, say
from evpupil.errors import InputError

COMMANDS = (
    "track",
    "inspect",
    "plot",
    "video",
    "evaluate",
    "label",
    "adapt",
    "bids",
    "calibrate",
    "validate",
    "movements",
    "quality",
    "demo",
    "init",
)


def main() -> None:
    """Exit with 0 on success, 1 on bad input, 2 on bad usage, 130 on Ctrl-C and 143 on `kill`."""
    exit_on_sigterm()
    try:
        with plain_warnings():
            build_app()()
    except (InputError, OSError) as error:
        say(f"error: {explain(error)}")
        sys.exit(1)


def build_app() -> typer.Typer:
    """The command with all its subcommands."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        app.command()(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"evpupil {version('evpupil')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Eye tracking from event cameras. To see it work: evpupil demo"""
