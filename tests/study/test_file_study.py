import json
from itertools import combinations
from typing import Literal

import numpy as np
import pytest

from irisfuse import InputError, PluginError, ScoreFuser, fuse, load_fuser, register
from irisfuse.core.archive import pack_archive, unpack_archive
from irisfuse.study.measures.bootstrap import holm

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


def eye_file(file, name, seed, both_ways=False, subjects=range(12)):
    """Every pair of three images of each subject, with ids such as `name` gives."""
    rng, rows = np.random.default_rng(seed), []
    for (a, i), (b, j) in combinations([(s, k) for s in subjects for k in (1, 2, 3)], 2):
        score = rng.normal(2 * (a == b))
        rows.append(f"{name(a, i)},{name(b, j)},{a},{b},{score}\n")
        rows += [f"{name(b, j)},{name(a, i)},{b},{a},{score + 1}\n"] * both_ways
    file.parent.mkdir(exist_ok=True)
    file.write_text("reference,probe,reference_subject,probe_subject,score\n" + "".join(rows))
    return file


@pytest.mark.parametrize(
    ("left", "right", "both_ways"),
    [
        ("S{}L0{}.jpg".format, "S{}R0{}.jpg".format, False),
        ("{}/0{}_L.bmp".format, lambda subject, k: f"{subject}/{k + 8}_R.bmp", False),
        ("{}-{}".format, "{}-{}".format, True),
    ],
)
def test_two_eyes_and_both_directions_are_joined_by_sample(tmp_path, left, right, both_ways):
    plain = [eye_file(tmp_path / f"plain/{n}.csv", "{}-{}".format, n) for n in (1, 2)]
    given = [
        eye_file(tmp_path / "1.csv", left, 1, both_ways),
        eye_file(tmp_path / "2.csv", right, 2),
    ]
    plan = {"fusers": ["sum"], "splits": 1}
    assert rates(fuse(given, **plan)) == rates(fuse(plain, **plan))


def test_files_that_share_few_pairs_are_refused(tmp_path):
    first = eye_file(tmp_path / "a.csv", "{}-{}".format, 1)
    second = eye_file(tmp_path / "b.csv", "{}-{}".format, 2, subjects=range(10, 22))
    with pytest.raises(InputError, match="only 15 of its 630 pairs"):
        fuse([first, second])


@pytest.mark.parametrize("fuser", ["sum", "min", "logistic", "plr", "rvm"])
def test_the_false_match_rate_holds_when_a_source_is_missing(files, tmp_path, fuser):
    second = np.where(np.arange(SUBJECTS) < 10, 50 * scores(4), np.nan)
    new = [
        written(tmp_path / f"new/{n}.csv", m, prefix="t")
        for n, m in (("a", scores(3)), ("b", second))
    ]
    study = fuse(files, tmp_path / "out", fusers=[fuser], evaluation=new, save=True)
    assert study[fuser].at_training_threshold["0.01"]["fmr"] == pytest.approx(0.01, abs=0.005)
    (path,) = tmp_path.glob("out/fusers/*")
    impostors = np.random.default_rng(0).normal(size=(20_000, 2)) * [1, 50]
    for hidden in ([1, 1], [1, np.nan], [np.nan, 1]):
        assert load_fuser(path).matches(impostors * hidden, 0.01).mean() == pytest.approx(
            0.01, abs=0.005
        )


def test_a_fuser_saved_with_one_threshold_opens_and_says_what_it_lacks(files, tmp_path):
    fuse(files, tmp_path / "out", fusers=["sum"], splits=1, save=True)
    (path,) = tmp_path.glob("out/fusers/*")
    header, states = unpack_archive(path.read_bytes(), path)
    del header["pattern_thresholds"]
    path.write_bytes(pack_archive(header, states))
    assert load_fuser(path).matches([[5, 250], [0, 0]], 0.01).tolist() == [True, False]
    with pytest.raises(InputError, match="no thresholds for rows that lack a source"):
        load_fuser(path).matches([[5, np.nan]], 0.01)


def test_a_files_qualities_reach_the_fuser(files):
    seen = set()

    @register
    class Rated(ScoreFuser):
        name = "rated"
        monotone = True

        def fuse(self, scores, quality=None):
            seen.update(map(tuple, quality.tolist()))
            return scores.sum(axis=1)

    text = files[0].read_text().replace("\n", ",0.5,0.25\n")
    files[0].write_text(text.replace("0.5,0.25", "reference_quality,probe_quality", 1))
    fuse(files, fusers=[Rated.name], splits=1)
    assert seen == {(0.25, 1)}


def test_the_baseline_is_fixed_beforehand_and_the_tests_are_corrected(files):
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    plan = {"fusers": ["min", "sum"], "splits": 1}
    assert {test.methods[1] for test in fuse(files, **plan).baseline_tests} == {"min"}
    tests = fuse(files, baseline="a", **plan).baseline_tests
    assert [test.methods for test in tests] == [("b", "a"), ("min", "a"), ("sum", "a")]
    assert min(t.eer.corrected_p for t in tests) == pytest.approx(3 * min(t.eer.p for t in tests))
    with pytest.raises(InputError, match="Did you mean 'sum'"):
        fuse(files, baseline="summ", **plan)


def test_latex_has_the_notes_and_a_saturating_fuser_has_no_d_prime(files, tmp_path):
    study = fuse(files, tmp_path / "out", fusers=["sum", "rvm"], splits=1)
    assert study["rvm"].d_prime is None and study["sum"].d_prime > 3
    assert r"too few for an FMR of 0.1\% or less" in (tmp_path / "out/results.tex").read_text()
