import csv
import json
import shutil

import pytest

import irisfuse
from irisfuse.core.runtime import processes


@pytest.fixture
def few(eyes, tmp_path):
    for subject, name in (("001", "007"), ("002", "=1+1")):
        shutil.copytree(eyes / subject, tmp_path / "few" / name)
    (tmp_path / "few/007/left/3.png").write_text("not an image")
    return tmp_path / "few"


def test_every_pair_is_written_once_with_the_score_of_compare(run, few, tmp_path):
    result = run("score", few, "--out", tmp_path / "s.csv")
    assert result.exit_code == 0 and "Failed 007/left/3.png: not an image" in result.stderr
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert len({frozenset((row["reference"], row["probe"])) for row in rows}) == len(rows) == 30
    assert {row["probe_subject"] for row in rows} == {"007", "'=1+1"}
    for row in rows:
        failed = "007/left/3.png" in row.values()
        assert (row["score"] == "") == failed
        assert int(row["match"]) == (
            row["reference_subject"] == row["probe_subject"] and not failed
        )
    direct = irisfuse.compare(few / rows[0]["reference"], few / rows[0]["probe"])
    assert float(rows[0]["score"]) == pytest.approx(direct.score, rel=1e-6)
    found = json.loads(run("metrics", tmp_path / "s.csv", "--json").stdout)
    assert (found["genuine"], found["impostor"], found["failed"]) == (12, 18, 5)
    assert found["fnmr_at_fmr"]["0.0001"] == pytest.approx(2 / 12)


def test_the_file_is_the_same_for_any_number_of_workers(eyes, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_IMAGES_PER_WORKER", 1)
    for workers in (1, 3):
        irisfuse.score(eyes, tmp_path / f"{workers}.csv", unit="left", workers=workers)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "3.csv").read_bytes()


def test_no_gallery_or_image_is_written_over(run, few, tmp_path):
    for precious in (irisfuse.Gallery.create(tmp_path / "g.db").path, few / "007/left/1.png"):
        before = precious.read_bytes()
        assert run("score", few, "--out", precious).exit_code == 2
        assert precious.read_bytes() == before


def test_our_file_joins_a_studys_export_whichever_image_is_the_probe(eyes, tmp_path):
    data = irisfuse.open_dataset(eyes).where(lambda p: p.unit == "left" and int(p.subject) < 9)
    irisfuse.score(data, tmp_path / "s.csv")
    irisfuse.run_study(data, irisfuse.Protocol(splits=1, train_share=0), tmp_path, export=True)
    study = irisfuse.fuse(
        [tmp_path / "s.csv", *tmp_path.glob("scores/*")], fusers=["sum"], splits=1
    )
    assert {(result.genuine, result.impostor) for result in study.results} == {(12, 54)}


def test_a_pair_list_gives_the_same_scores_in_its_own_order(run, few, tmp_path):
    def scored(*more):
        assert run("score", few, "--out", tmp_path / "s.csv", *more).exit_code == 0
        return list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))

    chosen, listed = scored()[::-4], tmp_path / "pairs.csv"
    lines = [f"{row['probe']};{row['reference']}\n".replace("'", "") for row in chosen]
    listed.write_text("Probe;Reference\n" + "".join(lines))
    assert scored("--pairs", listed) == chosen and any(not row["score"] for row in chosen)
    listed.write_text("reference,probe\n007/left/1.png,007\\right\\1.png\n")
    (row,) = scored("--pairs", listed)
    assert (row["reference_subject"], row["probe_subject"], row["match"]) == (
        "007 left",
        "007 right",
        "0",
    )
    for name, cause in (("1.png", "may be any of 4 images"), ("9.png", "is not in the data set")):
        listed.write_text(f"reference,probe\n007/left/1.png,{name}\n")
        with pytest.raises(irisfuse.InputError, match=f"line 2: '{name}' {cause}"):
            irisfuse.score(few, tmp_path / "s.csv", pairs=listed)
