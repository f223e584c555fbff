import gzip
import tarfile

import numpy as np
import pytest

from irisfuse import InputError, IrisFuseError, metrics

ROWS = [
    ("007", "007", 0.9), ("007", "7", 0.25), ("007", "c", 0.1),
    ("7", "007", 0.55), ("7", "7", 0.5), ("7", "c", 0.2),
    ("c", "007", 0.3), ("c", "7", 0.15), ("c", "c", 0.75),
]  # fmt: skip
CLEAN = "reference_subject,probe_subject,score\n" + "".join(f"{a},{b},{s}\n" for a, b, s in ROWS)
FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "header case": CLEAN.replace("reference_subject", "Reference Subject").replace("sc", "SC"),
    "title and blank rows": "Trial 3,,\n,,\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
    "matrix": ",007,7,c\n007,0.9,0.25,0.1\n7,0.55,0.5,0.2\nc,0.3,0.15,0.75\n",
    "labels": "".join(f"{1 if a == b else -1} {s}\n" for a, b, s in ROWS),
    "four columns": "".join(f"{a} {b} p{b} {s}\n" for a, b, s in ROWS),
    "five columns": "".join(f"{a} m{a} {b} p{b} {s}\n" for a, b, s in ROWS),
    "bob with an attack": "bio_ref_subject_id,probe_subject_id,probe_attack_type,score\n"
    + "".join(f"{a},{b},,{s}\n" for a, b, s in ROWS)
    + "c,c,print,0.0\n",
}


@pytest.fixture
def write(tmp_path):
    def written(text, name="scores.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return written


def assert_right(found):
    assert (found.genuine, found.impostor, found.failed) == (3, 6, 0)
    assert found.fnmr_at_fmr["0.0001"] == pytest.approx(1 / 3)
    assert found.auc == pytest.approx(17 / 18)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rates(write, form):
    assert_right(metrics(write(FORMS[form])))


def test_two_lists_and_an_export_for_bob(write, tmp_path):
    genuine, impostor = (
        write("".join(f"x y {s}\n" for a, b, s in ROWS if (a == b) == same), f"{same}.txt")
        for same in (True, False)
    )
    assert_right(metrics(genuine=genuine, impostor=impostor))
    assert metrics(write(CLEAN), export=tmp_path / "bob.csv").cmc["1"] == pytest.approx(1)
    assert_right(metrics(tmp_path / "bob.csv"))


def test_distances_are_named_unless_declared(write):
    file = write(CLEAN.replace(",0.", ",-0."))
    with pytest.raises(InputError, match=r"scores\.csv: the scores seem to run the wrong way"):
        metrics(file)
    assert_right(metrics(file, distance=True))


def test_a_failure_counts_as_a_non_match(write):
    for cell, codes in (("", ()), ("nan", ()), ("99", (99,))):
        found = metrics(write(CLEAN.replace("0.9", cell)), failure_codes=codes)
        assert found.failed == 1 and found.fnmr_at_fmr["0.0001"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.55", "high"), "line 5: the score 'high' is not a number"),
        (CLEAN.replace(",", ";").replace("0.55", "0,55"), "line 5: this score has a comma"),
        (CLEAN.replace("7,c,0.2", ",c,0.2"), "line 7: a subject id is empty"),
        (CLEAN.replace("probe_subject", "probe_subjct"), "Did you mean 'probe_subjct'"),
        (FORMS["matrix"].replace("\n007,", "\n07,"), "the row '07' has no column"),
        (FORMS["matrix"] + "Total,1.75,0.9,1.05\n", "'Total' seems to sum up"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("reference_subject,probe_subject,score\na,b,zzz\n", "line 2: the score 'zzz'"),
        ("", "no scores"),
    ],
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        metrics(write(text))


@pytest.mark.parametrize("form", FORMS)
def test_damaged_files_give_rates_or_a_message(write, form):
    rng, pieces = np.random.default_rng(0), b',;\t "\n\r\0#-e.9\xff\x1f'
    for _ in range(25):
        data = bytearray(FORMS[form].encode())
        for at in rng.integers(len(data), size=rng.integers(1, 4)):
            data[at : at + rng.integers(4)] = rng.choice(list(pieces), rng.integers(3)).tolist()
        try:
            found = metrics(write(bytes(data)))
        except IrisFuseError as error:
            assert "scores.csv" in str(error)
        else:
            assert 0 <= found.eer <= 1


@pytest.mark.parametrize(
    "text",
    [
        "reference_subject,probe_subject,score\n{0},{1},9\n{0},b,1\nb,{1},2\nb,b,8\n",
        ",{1},b\n{0},9,1\nb,2,8\n",
    ],
)
def test_the_unicode_spellings_of_an_id_are_one_subject(tmp_path, text):
    (tmp_path / "s.csv").write_text(text.format("\u00c5sa", "A\u030asa"), "utf-8")
    found = metrics(tmp_path / "s.csv")
    assert (found.genuine, found.impostor, found.eer) == (2, 2, 0)


TRIALS = [
    ("a", "a", 1, 0.99),
    ("b", "b", 1, 0.98),
    ("a", "b", 1, 0.2),
    ("a", "c", 0, 0.6),
    ("b", "c", 0, 0.1),
]
IMAGES = "reference,probe,reference_subject,probe_subject,score\n"


@pytest.mark.parametrize("order", ["{0} {1} {2} {3}", "{2} {0} {1} {3}", "{0},{1},{3},{2}"])
def test_four_columns_with_a_label_are_not_read_as_bobs(write, order):
    found = metrics(write("".join(order.format(*row) + "\n" for row in TRIALS)))
    assert found.eer == pytest.approx(5 / 12) and "its columns were read as" in found.notes[0]


def test_probes_named_like_labels_are_bobs_or_else_ambiguous(write):
    found = metrics(write("".join(f"{a} {b} {n} {s}\n" for a, b, s in ROWS for n in (0, 1))))
    assert (found.genuine, found.impostor) == (6, 12)
    with pytest.raises(InputError, match="may hold labels or the names of probes"):
        metrics(write("1 1 0 0.1\n1 2 1 0.9\n2 1 1 0.8\n"))


def test_a_label_that_contradicts_the_ids_is_refused(write):
    with pytest.raises(InputError, match="line 3: its label and its subject ids disagree"):
        metrics(write("reference_subject,probe_subject,label,score\na,a,1,9\na,b,1,8\na,c,0,1\n"))


@pytest.mark.parametrize(
    "text",
    [
        IMAGES + "1,1,a,a,1\n1,2,a,a,0.2\n1,1,a,b,0.5\n",
        "a a1.png a a1.png 1\na a1.png a a2.png 0.2\na a1.png b b1.png 0.5\n",
    ],
)
def test_an_image_compared_with_itself_is_left_out(write, text):
    found = metrics(write(text), distance=False)
    assert (found.genuine, found.eer) == (1, 1) and "with itself" in found.notes[0]


def test_references_and_probes_that_are_numbered_apart_are_kept(write):
    assert_right(metrics(write(IMAGES + "".join(f"1,1,{a},{b},{s}\n" for a, b, s in ROWS))))


def test_ignored_columns_are_named(write):
    text = CLEAN.replace("\n", ",x,55\n").replace("x,55", "Sensor,quality", 1)
    notes = " ".join(metrics(write(text)).notes)
    assert "ignored: Sensor." in notes and "line 2 is not a number from 0 to 1" in notes


@pytest.mark.parametrize("form", ["{0} {1} {3}", "{2} {0} {1}", "{0},{1},{2}"])
def test_a_trial_list_labels_the_scores(write, form):
    lines = [form.format(a, b, n, ["nontarget", "target"][n]) + "\n" for a, b, n, _ in TRIALS]
    trials = write("".join(lines[::-1] + lines[:1]), "trials")
    scores = "".join(f"{a} {b} {s}\n" for a, b, _, s in TRIALS)
    found = metrics(write(scores + "x y 5\n"), trials=trials)
    assert (found.genuine, found.impostor, found.eer) == (3, 2, pytest.approx(5 / 12))
    assert metrics(write(scores.replace("a b 0.2\n", "")), trials=trials).failed == 1
    for text, message in (
        (scores.upper(), "no score for 5 of the 5"),
        (scores + "a c 7\n", "line 6"),
    ):
        with pytest.raises(InputError, match=message):
            metrics(write(text), trials=trials)
    with pytest.raises(InputError, match="line 6: not a trial"):
        metrics(write(scores), trials=write("".join(lines) + "a b maybe\n", "trials"))


def test_a_packed_file_is_read_and_its_faults_bear_its_name(write, tmp_path):
    def packed(*texts):
        with tarfile.open(tmp_path / "dev.tar.gz", "w:gz") as archive:
            for number, text in enumerate(texts):
                archive.add(write(text), f"dev/{number}")
        return tmp_path / "dev.tar.gz"

    assert_right(metrics(packed(FORMS["four columns"])))
    assert_right(metrics(write(gzip.compress(CLEAN.encode()), "dev.csv.gz")))
    with pytest.raises(InputError, match=r"dev\.tar\.gz, line 5: the score 'x'"):
        metrics(packed(CLEAN.replace("0.55", "x")))
    with pytest.raises(InputError, match="several files"):
        metrics(packed(CLEAN, CLEAN))
    with pytest.raises(InputError, match="can't be unpacked"):
        metrics(write(packed(CLEAN).read_bytes()[:150], "cut.tar.gz"))


@pytest.mark.parametrize("sign", ["", "-"])
def test_the_eers_threshold_and_the_curves_are_on_the_files_scale(write, sign):
    found = metrics(write(CLEAN.replace(",0.", f",{sign}0.")), distance=bool(sign))
    assert (found.eer, found.eer_threshold) == (pytest.approx(1 / 12), float(f"{sign}0.5"))
    points = list(zip(*found.curves["det"].values(), strict=True))
    assert points[:2] == [(0, 1 / 3, float(f"{sign}0.75")), (1 / 6, 0, float(f"{sign}0.5"))]


def test_open_set_searches_are_strangers_or_else_those_with_the_mate_taken_out(write):
    found = metrics(write(CLEAN))
    assert found.searches == {"mated": 3, "non_mated": 3}
    assert (found.fnir_at_fpir["0.1"], found.threshold_at_fpir["0.1"]) == (1 / 3, 0.75)
    found = metrics(write(CLEAN + "007,x,0.8\n7,x,0.1\nc,x,0.1\n"))
    assert found.searches == {"mated": 3, "non_mated": 1} and found.fnir_at_fpir["0.1"] == 2 / 3
