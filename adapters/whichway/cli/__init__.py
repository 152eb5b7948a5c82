"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

import whichway
from whichway.cli.convert import convert
from whichway.cli.meta import meta
from whichway.cli.pair import pair, pairwise
from whichway.cli.plugins import plugins
from whichway.cli.studies import check, demo, figures, init, run

USER_ERROR = 2
INTERRUPTED = 130

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (demo, init, check, run, figures, meta, pair, pairwise, convert, plugins):
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"whichway {whichway.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Test whether methylation and a phenotype are related, in any shape, and which way."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every console has arrows and Greek.
        sys.stdout.reconfigure(errors="replace")
    # Arrow's own allocator would hold a second store of freed memory, beside NumPy's.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Collecting often, or at exit, only takes time. With a higher threshold, the permutation nulls
    # of many phenotypes would pile up in memory.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except SystemExit as stop:
        if stop.code != INTERRUPTED:
            raise
        _leave(INTERRUPTED, "Interrupted. `whichway run` resumes a study from its finished blocks.")
    except MemoryError:
        fix = "Close other programs, or set fewer `threads`; `whichway run` then resumes."
        _leave(USER_ERROR, f"Error: there is not enough memory. {fix}")
    except Exception as error:
        from whichway_core import WhichwayError

        if not isinstance(error, WhichwayError | OSError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(USER_ERROR)


def _leave(status: int, message: str) -> None:
    """Exit without waiting for threads that are in the middle of a block."""
    sys.stdout.flush()
    print(message, file=sys.stderr, flush=True)
    os._exit(status)
