import json

import pytest

from irisfuse.core.extension.registry import Problem, registry


def test_list_gives_each_plugins_name_kind_and_defaults(run):
    listed = {p["name"]: p for p in json.loads(run("plugins", "list", "--json").stdout)["plugins"]}
    assert [listed[name]["kind"] for name in ("neural", "masek", "concatenate", "rvm")] == [
        "segmenter",
        "encoder",
        "template-fuser",
        "score-fuser",
    ]
    assert listed["rvm"]["parameters"] == {"joint": False, "width": None}
    table = run("plugins", "list", "--kind", "encoder").stdout
    assert "masek" in table
    assert "rvm" not in table


def test_list_reports_what_did_not_load(run, monkeypatch):
    monkeypatch.setattr(registry(), "_problems", [Problem("mine", "acme", "it \x1b[2Jbroke")])
    result = run("plugins", "list", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["problems"][0]["package"] == "acme"
    assert result.stderr == "Not loaded: plugin 'mine' of acme: it \\x1b[2Jbroke.\n"


def test_check_passes_parameters_on_and_measures(run):
    result = run("plugins", "check", "masek", "--set", "bands=5", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"], report["figures"]["bits"]) == (0, True, 5120)


@pytest.mark.parametrize("name", ["neural", "masek", "sum"])
def test_check_prints_its_figures(run, name):
    result = run("plugins", "check", name)
    assert result.exit_code == 0
    assert "AUC" in result.stdout


def test_a_failed_check_exits_2_with_the_cause(run):
    result = run("plugins", "check", "sum", "--set", "weights=[1, 2, 3]")
    assert result.exit_code == 2
    assert "3 weights for 2 sources" in result.stdout
    assert "breaks its contract" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["masec"], "Did you mean 'masek'?"),
        (["masek", "--kind", "segmenter"], "No segmenter is named 'masek'"),
        (["masek", "--set", "wavelenght=9"], "Did you mean 'wavelength'?"),
        (["sum", "--set", "normalisation=zscore"], "'z-score'"),
        (["sum", "--set", "weights"], "not KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(run, arguments, cause):
    result = run("plugins", "check", *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_new_writes_a_package_and_says_what_to_do_next(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("plugins", "new", "vote", "--kind", "score-fuser")
    assert result.exit_code == 0
    assert "(ScoreFuser)" in (tmp_path / "vote" / "irisfuse_vote.py").read_text()
    assert f"--editable {tmp_path / 'vote'} pytest" in result.stdout
    assert run("plugins", "new", "vote", "--json").exit_code == 2
