import json
from typing import Literal

import numpy as np
import pytest

from irisfuse import InputError, PluginError, ScoreFuser, fuse, load_fuser, register
from irisfuse.core.archive import pack_archive, unpack_archive

SUBJECTS = 70
QUICK = {"fusers": ["sum", "plr", "rvm"], "splits": 1}


def scores(seed):
    return np.random.default_rng(seed).normal(3 * np.eye(SUBJECTS))


def written(file, matrix, order=None, prefix="s"):
    cells = [f"{prefix}{a},{prefix}{b},{s}\n" for (a, b), s in np.ndenumerate(matrix)]
    cells = cells if order is None else np.random.default_rng(order).permutation(cells)
    file.parent.mkdir(exist_ok=True)
    file.write_text("reference_subject,probe_subject,score\n" + "".join(cells))
    return file


@pytest.fixture
def files(tmp_path):
    return [written(tmp_path / "a.csv", scores(1)), written(tmp_path / "b.csv", 50 * scores(2))]


def rates(study):
    return [(result.name, result.eer, result.auc) for result in study.results]


def test_each_fuser_beats_each_matcher_whatever_their_scales(files):
    study = fuse(files, **QUICK | {"splits": 2})
    assert min(study[name].auc for name in QUICK["fusers"]) > max(study["a"].auc, study["b"].auc)


def test_files_are_joined_by_id_and_distances_work(files, tmp_path):
    other = written(tmp_path / "other/b.csv", -50 * scores(2), order=1)
    with pytest.raises(InputError, match=r"b\.csv: the scores seem to run the wrong way"):
        fuse([files[0], other], **QUICK)
    assert rates(fuse([files[0], other], distances=[other], **QUICK)) == rates(fuse(files, **QUICK))


def test_an_undeclared_failure_code_does_as_a_declared_one(files):
    matrix = scores(1)
    matrix[:, [3, 4, 5, 6, 40, 41]] = -1000
    written(files[0], matrix)
    undeclared = fuse(files, **QUICK)
    assert rates(undeclared) == rates(fuse(files, failure_codes=[-1000], **QUICK))
    assert "-1000 looks like a failure code" in undeclared.notes[0]


def test_changing_test_subjects_scores_changes_nothing_that_is_fitted(files, assert_same_fit):
    plan = {"splits": 1, "fusers": ["sum", "plr", "svm", "rvm"]}
    before = fuse(files, **plan)
    trains = np.isin([f"s{n}" for n in range(SUBJECTS)], before.setup["training_subjects"][0])
    written(files[0], np.where(trains[:, None] & trains, scores(1), 2 * scores(5)))
    assert_same_fit(before, fuse(files, **plan))


def test_a_saved_fuser_gives_on_new_files_what_fixed_files_give(files, tmp_path):
    new = [
        written(tmp_path / f"new/{n}.csv", k * scores(k), prefix="t")
        for n, k in (("a", 1), ("b", 50))
    ]
    fixed = fuse(files, tmp_path / "out", fusers=["plr"], evaluation=new, save=True)
    saved = tmp_path / "out/fusers/01-plr.fuser"
    assert rates(fuse(new[::-1], apply=saved)) == rates(fixed)
    low, high, half = load_fuser(saved).fuse([[0, 0], [4, 200], [4, np.nan]])
    assert low < half < high


def test_the_command_writes_a_report_in_which_names_stay_text(run, files, tmp_path):
    odd = files[0].rename(tmp_path / "=1+1 <b>&_$\\x$.csv")
    out = tmp_path / "out"
    result = run("fuse", odd, files[1], "--out", out, "--fuser", "sum", "--splits", 1, "--pdf")
    assert result.exit_code == 0, result.stderr
    rows = json.loads((out / "results.json").read_text())["results"]
    assert [row["name"] for row in rows] == [odd.stem, "b", "sum"]
    assert {"eer", "fnmr_at_fmr", "bits", "vectors"} <= rows[0].keys()
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;&amp;" in page and "<b>&" not in page and 'src="http' not in page
    assert all("\n=1" not in file.read_text() for file in out.rglob("*.csv"))
    assert any(r"\&\_\$" in file.read_text() for file in out.rglob("*.tex"))
    assert list(out.rglob("*.pdf")) and list(out.rglob("*.svg"))


def test_a_list_with_spaces_is_one_parameter(run, files, tmp_path):
    chosen = ["--fuser", "sum weights=[1, 2]", "--splits", 1, "--json"]
    result = run("fuse", *files, "--out", tmp_path / "out", *chosen)
    assert json.loads(result.stdout)["setup"]["methods"]["sum"]["weights"] == [1, 2]


def test_another_packages_normalisation_is_left_alone(files):
    @register
    class Own(ScoreFuser):
        name = "own-normalisation"
        monotone = True
        normalisation: Literal["rank", "none"] = "rank"

        def fuse(self, scores, quality=None):
            return scores.sum(axis=1)

    methods = fuse(files, fusers=[Own.name, "max"], splits=1).setup["methods"]
    assert [method["normalisation"] for method in methods.values()] == ["rank", "z-score"]


def test_a_saved_fuser_runs_with_the_version_that_fitted_it(files, tmp_path):
    @register
    class First(ScoreFuser):
        name = "two-versions"
        monotone = True

        def fuse(self, scores, quality=None):
            return self.version * scores.sum(axis=1)

    fuse(files, tmp_path / "out", fusers=[First.name], splits=1, save=True)

    @register
    class Second(First):
        version = 2

    (saved,) = tmp_path.glob("out/fusers/*")
    assert load_fuser(saved).fuse([[1, 2]]) == [3]
    header, states = unpack_archive(saved.read_bytes(), saved)
    saved.write_bytes(pack_archive(header | {"version": 3}, states))
    with pytest.raises(PluginError, match=r"fuser: Version 3 of the score-fuser 'two-versions'"):
        load_fuser(saved)
