"""The commands and their options. Each imports its work late, so that `--help` answers at once."""

import atexit
import gc
import io
import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from evalpipe.cli.exits import Exit, report_failure
from evalpipe.cli.init_command import init
from evalpipe.cli.signals import exiting_on_signals
from evalpipe.errors import EvalpipeError

app = typer.Typer(
    help="One YAML file in, one classification report out: every number with its uncertainty.",
    epilog="Exit codes: 0 done, 1 a fault or unwritable output, 2 bad config or data, "
    "3 a gate failed, 4 a gate is inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _moment(text: str) -> datetime:
    from evalpipe.config.values import parse_moment

    try:
        return parse_moment(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"evalpipe {version('evalpipe')}")
        raise typer.Exit


ConfigFile = Annotated[Path, Argument(metavar="CONFIG", help="A YAML config.")]
ResultsFile = Annotated[Path, Argument(metavar="RESULTS.json", help="The results of a run.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Override a config key.")
]
AsOf = Annotated[
    datetime | None,
    Option(parser=_moment, metavar="DATE", help="The run's date. No later row is read."),
]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Cores to use. Default: all.", show_default=False)
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
]
Streaming = Annotated[
    bool, Option("--streaming", help="Tally scored data part by part, whatever its size.")
]
TrustPickle = Annotated[
    bool, Option("--trust-pickle", help="Load pickled models, which can run any code.")
]
TrustTypes = Annotated[
    list[str] | None, Option(metavar="TYPE", help="Allow this type in a .skops model.")
]
TemplatesFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Templates that override the built-in ones.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


class _Reporting(TyperCommand):
    """A mistake in the command line must not leave the last run's JUnit file standing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse as usual, and tell of a mistake in the JUnit and Markdown files too."""
        given = list(args)
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", None) == Exit.BAD_INPUT:
                ctx.ignore_unknown_options = ctx.resilient_parsing = True
                _report_mistake(self.make_parser(ctx).parse_args(given)[0], str(error))
            raise


def _report_mistake(given: dict[str, Any], message: str) -> None:
    paths = {key: Path(given[key]) for key in ("junit", "markdown", "baseline") if given.get(key)}
    if paths:
        from evalpipe.cli.destinations import Destinations
        from evalpipe.report.formats.summary import Unfinished

        to = Destinations([], [], Path(given.get("out") or "reports"), levels=(), **paths)
        to.summarise([Unfinished("evalpipe run", message)])


@app.command(cls=_Reporting)
def run(
    configs: Annotated[list[Path], Argument(metavar="CONFIG...", help="One report each.")],
    out: Annotated[Path, Option(metavar="DIR", help="The output folder.")] = Path("reports"),
    overrides: Overrides = None,
    as_of: AsOf = None,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="The results that `versus: previous` means.")
    ] = None,
    keep: Annotated[
        int | None, Option(min=1, metavar="N", help="Prune history to the latest N runs.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Export row-level predictions as Parquet or CSV.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write gates as JUnit XML.")] = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Write a summary in Markdown.")
    ] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Train again; store no fits.")] = False,
    jobs: Jobs = None,
    streaming: Streaming = False,
    scheduler: Scheduler = None,
    trust_pickle: TrustPickle = False,
    trust_type: TrustTypes = None,
    quiet: Quiet = False,
) -> None:
    """Evaluate, judge the gates and write the report."""
    _use_second_core(configs, overrides or [])
    from evalpipe.cli.destinations import Destinations
    from evalpipe.cli.run_command import RunCommand
    from evalpipe.options import Options

    options = Options(
        jobs=jobs,
        scheduler=scheduler,
        streaming=streaming,
        as_of=as_of,
        trust_pickle=trust_pickle,
        trust_types=tuple(trust_type or ()),
    )
    to = Destinations(configs, overrides or [], out, baseline, predictions, junit, markdown)
    raise typer.Exit(RunCommand(to, options, keep, use_cache=not no_cache, quiet=quiet).run())


app.command()(init)


@app.command()
def validate(
    configs: Annotated[list[Path], Argument(metavar="CONFIG...", help="YAML configs.")],
    overrides: Overrides = None,
    as_of: AsOf = None,
    streaming: Streaming = False,
    trust_pickle: TrustPickle = False,
    trust_type: TrustTypes = None,
) -> None:
    """Check a config against its data, without training."""
    from evalpipe.cli.config_commands import validate_each
    from evalpipe.options import Options

    options = Options(
        streaming=streaming,
        as_of=as_of,
        trust_pickle=trust_pickle,
        trust_types=tuple(trust_type or ()),
    )
    raise typer.Exit(validate_each(configs, overrides or [], options))


@app.command()
def pick(
    config: ConfigFile,
    budget: Annotated[int, Option(min=1, metavar="N", help="The rows to label, in all rounds.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .xlsx or .parquet file to write.")],
    overrides: Overrides = None,
    as_of: AsOf = None,
    jobs: Jobs = None,
    streaming: Streaming = False,
    trust_pickle: TrustPickle = False,
    trust_type: TrustTypes = None,
) -> None:
    """Choose the rows whose labels tell most, and write them as a sheet to fill in."""
    from evalpipe.cli.pick_command import pick_rows
    from evalpipe.options import Options

    options = Options(
        jobs=jobs,
        streaming=streaming,
        as_of=as_of,
        trust_pickle=trust_pickle,
        trust_types=tuple(trust_type or ()),
    )
    pick_rows(config, budget, out, overrides or [], options)


@app.command()
def plan(config: ConfigFile, overrides: Overrides = None) -> None:
    """Print the stages of a run and what each needs."""
    from evalpipe.cli.config_commands import print_plan

    print_plan(config, overrides or [])


@app.command()
def size(
    config: ConfigFile,
    assume: Annotated[
        list[str] | None,
        Option(metavar="METRIC=VALUE", help="A true value to assume, such as prevalence=0.1."),
    ] = None,
    rows: Annotated[
        int | None, Option(min=2, metavar="N", help="Also say what so many rows could settle.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a record for each gate.")] = False,
    overrides: Overrides = None,
) -> None:
    """Print the rows that each gate needs, before there is any data."""
    from evalpipe.cli.size_command import print_sizes

    print_sizes(config, overrides or [], assume or [], rows, as_json)


@app.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from evalpipe.cli.config_commands import json_schema

    print(json_schema())


@app.command()
def explain(
    metric: Annotated[
        str | None, Argument(metavar="[METRIC]", help="An id or synonym. Omit it for the list.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Include this config's own metrics.")
    ] = None,
) -> None:
    """Print a metric's formula and guidance."""
    from evalpipe.cli.config_commands import print_explanation

    print_explanation(metric, config)


@app.command()
def compare(
    earlier: Annotated[Path, Argument(metavar="A.json", help="The results to start from.")],
    later: Annotated[Path, Argument(metavar="B.json", help="The results to set beside them.")],
) -> None:
    """Show what changed between two runs."""
    from evalpipe.cli.results_commands import print_comparison

    print_comparison(earlier, later)


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="An output folder.")],
    file: Annotated[Path, Argument(metavar="FILE", help="A .parquet or .csv file to write.")],
) -> None:
    """Write every stored run's estimates as one table."""
    from evalpipe.cli.results_commands import export_runs

    export_runs(folder, file)


@app.command()
def render(
    results: ResultsFile,
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="An .html, .pdf or .docx file, or a folder. Default: the page beside the results.",
        ),
    ] = None,
    templates: TemplatesFolder = None,
    figures: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write each chart as SVG and PNG, and each table as CSV."),
    ] = None,
) -> None:
    """Write the page, a PDF or a Word file from stored results, without the data."""
    from evalpipe.cli.results_commands import render_again

    render_again(results, out, templates, figures)


@app.command()
def verify(
    results: ResultsFile,
    config: Annotated[
        Path | None, Argument(metavar="[CONFIG]", help="Their config, to run it again.")
    ] = None,
    digest: Annotated[
        str | None, Option(metavar="D", help="The digest that a signed copy prints.")
    ] = None,
    templates: TemplatesFolder = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    trust_pickle: TrustPickle = False,
    trust_type: TrustTypes = None,
    quiet: Quiet = False,
) -> None:
    """Check that results are unchanged and, with the config, that they reproduce. Exit 3 if not."""
    from evalpipe.cli.verify_command import verify_results
    from evalpipe.options import Options

    options = Options(
        jobs=jobs,
        scheduler=scheduler,
        trust_pickle=trust_pickle,
        trust_types=tuple(trust_type or ()),
    )
    raise typer.Exit(
        verify_results(results, config, digest, templates, overrides or [], options, quiet)
    )


def _use_second_core(configs: list[Path], overrides: list[str]) -> None:
    """Start a helper on whatever this process would otherwise have to do last."""
    from evalpipe.config.loading import load_config
    from evalpipe.metrics import scikit_learn

    # A pipe can be read only once. A faulty config is reported when its turn comes.
    try:
        config = load_config(configs[0], overrides).config if configs[0].is_file() else None
    except EvalpipeError:
        return
    if not (config and config.models):
        return
    is_batch = config.for_each or configs[1:]
    if any(each.runs_here for each in config.models.values()):
        from evalpipe.report.templating import compile_in_helper

        compile_in_helper()
    elif is_batch or any(each.targets for each in (config.dataset, *config.samples.values())):
        import scipy.special  # noqa: F401

        import evalpipe.tasks  # noqa: F401  # both processes need these, so they come first

        scikit_learn.start_helper()


def main(arguments: list[str] | None = None) -> None:
    """Run the command line, and exit with its code."""
    # The libraries' objects live to the end. Searching them for garbage, as they are imported and
    # again at exit, would take a fifth of a small run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Once glibc has freed a block this large, it reuses the memory of smaller ones. Until then it
    # returns each array's to the system, and the next must fault it in again.
    bytes(2**24)
    # Idle BLAS threads would spin for long, on the core that a helper needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a log need not be UTF-8
    try:
        with exiting_on_signals():
            app(arguments, prog_name="evalpipe")
    except Exception as error:
        sys.exit(report_failure(error))
