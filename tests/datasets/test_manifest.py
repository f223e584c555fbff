import pytest

from irisfuse import InputError, open_dataset

CLEAN = "path,subject,unit\na/1.png,007,left\nb/1.png,Åsa,right\n"


def read(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [(p.file, p.subject, p.unit) for p in open_dataset(tmp_path / "m.csv").photos]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("path, subject, unit", 'PATH, "Subject", Unit'),
        "Our eyes,,\n,,\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN.replace("/", "\\").replace("left", "OS").replace("right", "R"),
        CLEAN.replace("Å", "A\u030a"),
    ],
)
def test_a_manifest_reads_the_same_however_it_is_saved(tmp_path, text):
    expected = [(tmp_path / "a/1.png", "007", "left"), (tmp_path / "b/1.png", "Åsa", "right")]
    assert read(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("subject", "subjct"), "Line 1 has no subject.*subjct"),
        (CLEAN.replace("right", "both"), "line 3: the unit is 'both'"),
        (CLEAN.replace("007", ""), "line 2: the subject is empty"),
        (CLEAN.replace("b/", "a/"), "line 3: a/1.png is listed twice"),
        (CLEAN.replace("007", "0,7"), "line 2: more cells"),
        (CLEAN.replace("Åsa", '"Åsa'), "line 3"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN + "c.png,007,unknown", "the side of c.png is unknown"),
        ("path,subject,unit\n", "no images"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_side_may_be_unknown(tmp_path):
    (tmp_path / "m.csv").write_text("path,subject,unit\na.png,1,Unknown\nb.png,2,right")
    assert [photo.side_known for photo in open_dataset(tmp_path / "m.csv").photos] == [False, True]
    with pytest.raises(InputError, match="a pattern is for a folder"):
        open_dataset(tmp_path / "m.csv", "{subject}")
