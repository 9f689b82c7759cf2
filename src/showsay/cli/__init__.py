"""The command line. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import logging
import os
import sys

import typer

from showsay.cli.commands import (
    archive,
    concepts,
    console,
    inference,
    live,
    operations,
    pair,
    reproduce,
    robot,
    server,
    simulation,
    text,
    track,
    training,
    word_discovery,
)
from showsay.cli.output import print_error
from showsay.errors import ShowsayError

app = typer.Typer(
    name="showsay",
    help="Teach a robot a language by showing and saying.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command_group in simulation, training, concepts, inference, track, text, word_discovery, reproduce:
    app.add_typer(command_group.app)
for command_group in live, robot, console, server, pair, operations, archive:
    app.add_typer(command_group.app)


def main() -> None:
    """Run the command line, and turn errors into a message and an exit status."""
    logging.basicConfig(format="%(message)s")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # The matrices are small, and OpenBLAS's idle threads spin on the cores that the encoders need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports create many objects and no garbage. Collection took a fifth of a short command's time.
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="showsay")
    except ShowsayError as error:
        print_error(str(error))
        sys.exit(error.exit_status)
    except ModuleNotFoundError as error:
        print_error(f"This command needs {error.name}. Install showsay with its [all] extra.")
        sys.exit(1)
    except OSError as error:
        print_error(str(error))
        sys.exit(1)
    except SystemExit as system_exit:
        # Typer's status for Ctrl-C is 130, which is not among those that showsay documents.
        sys.exit(1 if system_exit.code == 130 else system_exit.code)
