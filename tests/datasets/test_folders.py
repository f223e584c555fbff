import pytest

from irisfuse import InputError, open_dataset


def laid_out(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return open_dataset(root)


@pytest.mark.parametrize(
    ("path", "subject", "unit"),
    [
        ("007/left/1.png", "007", "left"),
        ("007/R/S1007R01.JPG", "007", "right"),
        ("download/set/007/Left/a b.Tiff", "007", "left"),
        ("Åsa 李/OS/1.jp2", "Åsa 李", "left"),
        ("ann/od/1.webp", "ann", "right"),
        ("S5012L03.jpg", "012", "left"),
        ("001/07_R.bmp", "001", "right"),
        ("1/left/aeval1.bmp", "1", "left"),
    ],
)
def test_the_subject_and_unit_are_read_from_the_place(tmp_path, path, subject, unit):
    (photo,) = laid_out(tmp_path, path, "Thumbs.db", "__MACOSX/a/left/1.png", "a/L/._1.png").photos
    assert (photo.path, photo.subject, photo.unit) == (path, subject, unit)


def test_a_stray_image_is_listed_and_numbers_sort_as_numbers(tmp_path):
    data = laid_out(tmp_path, "10/L/1.png", "9/L/1.png", "09/L/1.png", "logo.png")
    assert data.subjects == ["09", "9", "10"]
    assert [path for path, _ in data.skipped] == ["logo.png"]


@pytest.mark.parametrize("path", ["notes.txt", "ann/1.png"])
def test_finding_nothing_says_what_was_expected(tmp_path, path):
    with pytest.raises(InputError, match="Expected SUBJECT/left/IMAGE"):
        laid_out(tmp_path, path)


def test_one_id_in_two_sets_is_not_taken_for_one_person(tmp_path):
    with pytest.raises(InputError, match="may be two people"):
        laid_out(tmp_path, "a/001/L/1.png", "b/001/L/1.png")
