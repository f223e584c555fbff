"""The `plugins` commands, which list, check and create plugins."""

import shlex
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import click

from irisfuse.cli import ERROR, options
from irisfuse.cli.options import parse_parameter
from irisfuse.cli.output import say, say_json, say_table, warn
from irisfuse.kit.catalogue import KINDS, list_plugins

_KIND = click.Choice(list(KINDS))
_FIGURES = {
    "bits": "{:,} bits",
    "floats": "{:,} floats",
    "pair_us": "{:,.1f} microseconds a pair",
    "segment_ms": "{:.1f} ms an image",
    "found": "{:.0%} found",
    "pupil_error_px": "pupil within {:.1f} px",
    "limbus_error_px": "limbus within {:.1f} px",
    "reference_ms": "{:.2f} ms a reference",
    "probe_ms": "{:.2f} ms a probe",
    "fit_ms": "{:.0f} ms to fit",
    "row_ns": "{:,.0f} ns a row",
    "d_prime": "d' {:.1f}",
    "auc": "AUC {:.3f}",
}


@click.group()
def plugins() -> None:
    """List, check and create plugins."""


@plugins.command("list")
@click.option("--kind", type=_KIND, help="Only those of this kind.")
@options.as_json
def list_(kind: str | None, as_json: bool) -> None:
    """Show what is installed, and why any plugin did not load."""
    catalogue = list_plugins(kind)
    if as_json:
        say_json(asdict(catalogue))
    else:
        rows = [(p.kind, p.name, p.version, p.package, p.summary) for p in catalogue.plugins]
        say_table(("Kind", "Name", "Version", "Package", "Summary"), rows)
    for problem in catalogue.problems:
        warn(f"Not loaded: {problem}.")


@plugins.command()
@click.argument("name")
@click.option("--kind", type=_KIND, help="Needed only if plugins of two kinds have this name.")
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="A parameter; may be repeated."
)
@options.as_json
@click.pass_context
def check(
    ctx: click.Context, name: str, kind: str | None, settings: tuple[str, ...], as_json: bool
) -> None:
    """Check a plugin against its contract, and measure it on rendered eyes."""
    from irisfuse.kit.checking import check_plugin

    report = check_plugin(name, kind, dict(parse_parameter(each, "--set") for each in settings))
    if as_json:
        say_json(asdict(report) | {"passed": bool(report)})
    else:
        rows = [(outcome.check, outcome.status, outcome.detail) for outcome in report.checks]
        say_table(("Check", "Result", ""), rows)
        if report.figures:
            figures = (_FIGURES[key].format(value) for key, value in report.figures.items())
            say(f"On rendered eyes: {', '.join(figures)}.")
        verdict = "keeps its contract" if report else "breaks its contract"
        if all(outcome.status == "skipped" for outcome in report.checks):
            verdict = "could not be checked"
        say(f"The {report.kind} {report.name!r} {verdict}.")
    if not report:
        ctx.exit(ERROR)


@plugins.command()
@click.argument("name")
@click.option("--kind", type=_KIND, default="encoder", show_default=True)
@click.option("--out", type=options.PATH, help="The package's folder. Default: ./NAME.")
@options.as_json
def new(name: str, kind: str, out: Path | None, as_json: bool) -> None:
    """Write an installable package with a working plugin and its test."""
    from irisfuse.kit.scaffold import new_plugin

    folder = new_plugin(name, kind, out).absolute()
    python = sys.executable
    installer = ["uv", "pip", "install", "--python", python]
    if find_spec("pip"):
        installer = [python, "-m", "pip", "install"]
    steps = [
        shlex.join([*installer, "--editable", str(folder), "pytest"]),
        shlex.join([python, "-m", "pytest", str(folder)]),
        f"irisfuse plugins check {name}",
    ]
    if as_json:
        say_json({"name": name, "kind": kind, "folder": str(folder), "next": steps})
        return
    say(f"Wrote the {kind} {name!r} to {folder}. To install, test and measure it:")
    for step in steps:
        say(f"  {step}")
