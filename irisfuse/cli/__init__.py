"""The command line. A command's module is imported only when the command runs."""

import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from itertools import takewhile
from typing import Any

import click

from irisfuse.core.runtime.blas import THREAD_VARIABLES

MATCH, NO_MATCH, ERROR, UNUSABLE_IMAGE = 0, 1, 2, 3
_TAKE_EYES = ("enroll", "verify", "identify")
_HELP_STANDS_ALONE = (*_TAKE_EYES, "compare", "gallery")
_INTERRUPTED, _PIPE_CLOSED = 130, 141

COMMANDS = {
    "demo": ("demo", "Render some eyes, enrol and verify them, and run a study."),
    "enroll": ("matching", "Store a subject's eyes in the gallery."),
    "verify": ("matching", "Check that eyes belong to a subject."),
    "identify": ("matching", "Search the gallery for the owner of eyes."),
    "gallery": ("gallery", "Set up and look after a gallery."),
    "serve": ("serve", "Serve the gallery to doors and kiosks over HTTP."),
    "compare": ("images", "Check that two images show the same eye."),
    "inspect": ("images", "Show what is found in images."),
    "score": ("scores", "Score every pair of images in a data set."),
    "metrics": ("scores", "Give the error rates of a score file."),
    "study": ("studies", "Compare encoders and fusion rules on images."),
    "fuse": ("studies", "Compare fusion rules on score files."),
    "train": ("train", "Fit and calibrate a recipe on a data set."),
    "plugins": ("plugins", "List, check and create plugins."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            from irisfuse.core.errors import suggestion

            ctx.fail(f"No command is named {cmd_name!r}. {suggestion(cmd_name, COMMANDS)}")
        command: click.Command = getattr(
            import_module(f"irisfuse.cli.{COMMANDS[cmd_name][0]}"), cmd_name
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Allows `--help` only on its own where exit code 0 means a match or a change."""
        name, command, rest = super().resolve_command(ctx, args)
        if name in _HELP_STANDS_ALONE and len(rest) > 1 + (name == "gallery"):
            ctx.help_option_names = []
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command and map each failure to its exit code.

        Click and Python would exit with 1, which callers would take for "no match".
        """
        as_json = "--json" in takewhile(lambda word: word != "--", ctx.args)
        # An id that the terminal's encoding lacks must not turn a match into an error.
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "backslashreplace":
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except click.exceptions.Exit:
            raise
        except BrokenPipeError:
            _drop_stdout()
            ctx.exit(_PIPE_CLOSED)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            ctx.exit(_report(error, ctx.invoked_subcommand, as_json))
        return result


def _report(error: BaseException, command: str | None, as_json: bool) -> int:
    """Says what went wrong, and returns the exit code."""
    from irisfuse.cli.output import say_json, warn

    message, code, status = _described(error)
    try:
        if isinstance(error, click.ClickException):
            error.show()
            if "extra argument" in message and command in _TAKE_EYES:
                warn("Put --left or --right before each image.")
            if isinstance(error, click.NoSuchOption) and command in _HELP_STANDS_ALONE:
                warn("Give --help on its own, and an id that starts with a dash last, after --.")
        else:
            if code == "unexpected" and os.environ.get("IRISFUSE_TRACEBACK"):
                sys.excepthook(type(error), error, error.__traceback__)
            warn(message)
        if as_json:
            say_json({"error": message, "code": code})
    except OSError:  # with nowhere to say it, the exit code must still be right
        _drop_stdout()
    return status


def _described(error: BaseException) -> tuple[str, str, int]:
    """The message, the stable code and the exit code of a failure."""
    from irisfuse.core.errors import IrisFuseError, UnusableImageError

    if isinstance(error, IrisFuseError):
        status = UNUSABLE_IMAGE if isinstance(error, UnusableImageError) else ERROR
        return str(error), error.code, status
    if isinstance(error, click.ClickException):
        return error.format_message(), "usage", ERROR
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return "Interrupted.", "interrupted", _INTERRUPTED
    if isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        return message, "system_error", ERROR
    return f"Unexpected {error!r}. Set IRISFUSE_TRACEBACK=1 to see where.", "unexpected", ERROR


def _drop_stdout() -> None:
    """Keeps Python from failing once more as it flushes stdout at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="irisfuse", prog_name="irisfuse")
def cli() -> None:
    """Iris recognition and biometric fusion.

    Exit codes: 0 done or match, 1 no match, 2 error, 3 unusable image.
    """


def main() -> None:
    """The `irisfuse` program."""
    # Work is spread over images and pairs, so the libraries' own thread pools would only compete.
    for variable in THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    # Most objects come from imports and last to the end: searching them for cycles is wasted time.
    gc.set_threshold(500_000)
    # We refuse images far smaller than those that Pillow warns of, with a message of our own.
    warnings.filterwarnings("ignore", "Image size", module="PIL")
    # As a job scheduler ends us: half-written files are removed, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        cli(prog_name="irisfuse")
    finally:
        gc.freeze()
