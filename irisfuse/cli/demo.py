"""The `demo` command, which shows the whole product on rendered eyes."""

import shlex
from dataclasses import asdict
from pathlib import Path

import click

from irisfuse.cli import options
from irisfuse.cli.output import progress_bars, say, say_json, say_table


@click.command()
@click.option(
    "--out",
    type=options.PATH,
    default="irisfuse-demo",
    show_default=True,
    help="The folder for the eyes, the gallery and the report.",
)
@options.as_json
def demo(out: Path, as_json: bool) -> None:
    """Render some eyes, enrol and verify them, and run a study."""
    from irisfuse.demo import run_demo

    with progress_bars() as progress:
        done = run_demo(out, progress)
    if as_json:
        paths = {name: str(getattr(done, name)) for name in ("eyes", "gallery", "report")}
        answers = {n: asdict(getattr(done, n)) for n in ("genuine", "impostor", "identified")}
        say_json(paths | {"enrolled": done.enrolled} | answers)
        return
    first, last = done.enrolled[0], done.enrolled[-1]
    say(f"Rendered eyes into {done.eyes} and enrolled subjects {first} to {last}.")
    for who, answer in (
        ("new images of the same person", done.genuine),
        ("a stranger", done.impostor),
    ):
        say(
            f"Verify {first} with {who}: {'match' if answer else 'no match'} "
            f"(score {answer.score:.1f}, threshold {answer.threshold:.1f})."
        )
    say(f"Identify new images of {last}: {done.identified.subject or 'nobody'} found.")
    say()
    say_table(["Study", "EER %"], [[r.name, f"{100 * r.eer:.2f}"] for r in done.study.results])
    say()
    say(f"The study's report is {done.report}. Rendered eyes say nothing of real accuracy.")
    left = done.eyes / first / "left" / "3.png"
    command = ["irisfuse", "verify", first, "--gallery", str(done.gallery), "--left", str(left)]
    say(f"Try it yourself: {shlex.join(command)}")
