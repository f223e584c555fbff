"""A study's folder: report.html, results.json, tables and figures."""

import base64
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from irisfuse.core.values import Array
from irisfuse.study.experiments.results import Study
from irisfuse.study.files.writing import replacing
from irisfuse.study.report import tables
from irisfuse.study.report.worst_pairs import ShownPair


def write_report(
    study: Study,
    folder: Path,
    sources: Sequence[str],
    reliability: Mapping[str, Array] | None = None,
    pairs: Sequence[ShownPair] = (),
    pdf: bool = False,
) -> None:
    """Write the whole folder. `sources` are names, and `reliability` has a map for each encoder."""
    from jinja2 import Environment, StrictUndefined

    from irisfuse.study.report.figures import draw_figures

    def write(name: str, content: str | bytes, private: bool = False) -> None:
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        with replacing(folder / name, private=private) as file:
            file.write(data)

    write("results.json", json.dumps(study.as_json(), indent=1, allow_nan=False) + "\n")
    write("results.csv", tables.as_csv(study))
    shown = tables.tables_of(study)
    write("results.tex", tables.as_latex(shown.values(), study.notes))
    figures = draw_figures(study, sources, reliability or {}, ["svg", "pdf"] if pdf else ["svg"])
    for figure in figures:
        for kind, content in figure.files.items():
            write(f"figures/{figure.name}.{kind}", content)

    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = pages.from_string(files(__name__).joinpath("report.html.jinja").read_text("utf-8"))
    setup = json.dumps(study.setup, indent=1, ensure_ascii=False)
    page = template.render(study=study, tables=shown, figures=figures, pairs=pairs, setup=setup)
    write("report.html", page, private=bool(pairs))
