from collections import Counter
from math import comb

import pytest
from PIL import Image

from irisfuse import InputError, open_dataset, render_sample


def laid_out(root, *paths, pattern=None):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return open_dataset(root, pattern)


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


def spelt(form, sides="LR"):
    """The paths of three subjects s, with two sessions t of two images n of each side e."""
    return sorted(
        {
            form.format(s=s, e=e, eye="LR".find(e) + 1, t=t, n=n, k=2 * t + n, band=band)
            for s in (1, 2, 100)
            for e in sides
            for t, band in ((1, "NIR"), (2, "VIS"))
            for n in (1, 2)
        }
    )


def genuine_pairs(data):
    return sum(comb(n, 2) for n in Counter((p.subject, p.unit) for p in data.photos).values())


@pytest.mark.parametrize(
    ("form", "sides", "sessions"),
    [
        ("{s:03}/{e}/S1{s:03}{e}{k:02}.jpg", "LR", 1),
        ("Interval/{e}/S1{s:03}/S1{s:03}{e}{k:02}.jpg", "LR", 1),
        ("Interval/{e}/S1{s:03}{e}{k:02}.jpg", "LR", 1),
        ("Twins/{s:02}/1{e}/S3{s:03}{e}{k:02}.jpg", "LR", 1),
        ("Syn/{s:03}/S6{s:03}S{k:02}.jpg", "?", 1),
        ("{s:03}/{t}/{s:03}_{t}_{n}.bmp", "?", 2),
        ("images/{s:03}_{k:02}_{e}.png", "LR", 1),
        ("{s:03}_{e}_{k}.png", "LR", 1),
        ("{s:03}/{k:02}_{e}.bmp", "LR", 1),
        ("{s:03}/img_{k:02}_{e}.bmp", "LR", 1),
        ("MMU2/{s:02}{eye:02}{k:02}.bmp", "LR", 1),
        ("{s:03}/{e}/{band}/{s:03}_{e}_{band}_{n}.tiff", "LR", 2),
        ("Infrared Images/{s:03}/Img_{s:03}_{e}_{k}.bmp", "LR", 1),
        ("{band} Images/{s:03}/IMG_{s:03}_{e}_{n}.JPG", "LR", 2),
        ("{s:03}{e}_{k}.png", "LR", 1),
        ("Sessao_{t}/{s}/Img_{s}_{t}_{n}.jpg", "?", 2),
        ("C{s}_S{t}_I{n}.tiff", "?", 2),
    ],
)
def test_each_layout_gives_the_right_genuine_pairs(tmp_path, form, sides, sessions):
    data = laid_out(tmp_path, *spelt(form, sides))
    assert [int(subject) for subject in data.subjects] == [1, 2, 100]
    assert genuine_pairs(data) == 3 * len(sides) * comb(4, 2)
    assert len({photo.session for photo in data.photos}) == sessions
    assert {photo.side_known for photo in data.photos} == {sides == "LR"}
    assert {p.path for p in data.photos if p.unit == "left"} == set(spelt(form, sides[0]))


@pytest.mark.parametrize("folder", ["", "001/L/", "{}/001/L/"])
def test_one_number_in_two_casia_sets_is_two_people(tmp_path, folder):
    data = laid_out(tmp_path, *(f"{folder.format(n)}S{n}001L01.jpg" for n in (1, 2)))
    assert data.subjects == ["1-001", "2-001"]


def test_folders_of_ones_own_are_believed_before_the_names_in_them(tmp_path):
    paths = ["ann/left/S1001L01.jpg", "ann/left/S1002L01.jpg", "bob/left/S1001R02.jpg"]
    data = laid_out(tmp_path, *paths)
    assert [f"{p.subject}/{p.unit}/{p.file.name}" for p in data.photos] == paths


def test_a_stray_name_does_not_turn_a_lone_subject_into_two(tmp_path):
    with pytest.raises(InputError, match="may be 'ann' or '001'"):
        laid_out(tmp_path, *(f"ann/L/S100{1 + n // 3}L0{n}.jpg" for n in range(4)))


def test_masks_named_like_their_images_are_not_taken_for_more_images(tmp_path):
    with pytest.raises(InputError, match="in both images and masks"):
        laid_out(tmp_path, "images/S1001L01.jpg", "masks/S1001L01.tiff")


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("day{t}/{s:03}_{n:02}_{e}.png", "{subject}_##_{unit}"),
        ("day{t}/{s:03}_{e}_{n}.png", "{session}/{subject}_{unit}_#+"),
        ("day{t}/x/{s:03}/{e}/{n}.png", "{session}/*/{subject}/{unit}/*"),
        ("images/{s:03}_s{t}_{n}_{e}.png", "{subject}_*_{unit}"),
        ("images/{e}/{s:03}_{k}.png", "{unit}/{subject}_#+"),
        ("{e}-{s:03}-{k}.png", "{unit}-{subject}-*"),
        ("p{s}/{e}_{k}.png", "{subject}/{unit}_*"),
    ],
)
def test_an_unclear_layout_is_refused_with_a_pattern_that_reads_it(tmp_path, form, pattern):
    with pytest.raises(InputError) as refusal:
        laid_out(tmp_path, *spelt(form))
    assert f"--pattern '{pattern}'" in str(refusal.value)
    data = open_dataset(tmp_path, pattern)
    assert (len(data.subjects), genuine_pairs(data)) == (3, 36)


def test_a_lone_folder_with_a_side_after_each_name_is_a_subject_only_if_numbered(tmp_path):
    assert laid_out(tmp_path / "a", "007/01_L.bmp", "007/02_L.bmp").subjects == ["007"]
    with pytest.raises(InputError, match="may be 'images' or '01'"):
        laid_out(tmp_path / "b", "images/01_L.bmp", "images/02_L.bmp")


def test_the_unicode_spellings_of_a_name_are_one_subject(tmp_path):
    data = laid_out(tmp_path, "\u00c5sa_1_L.png", "A\u030asa_2_L.png")
    assert data.subjects == ["\u00c5sa"]


def test_unknown_sides_can_be_kept_out(tmp_path):
    data = laid_out(tmp_path, "S1001L01.jpg", "S6002S01.jpg").with_known_sides()
    assert (data.subjects, data.skipped) == (["001"], (("S6002S01.jpg", "its side is unknown"),))
    with pytest.raises(InputError, match="does not say which eye"):
        open_dataset(tmp_path, "S{subject}").with_known_sides()


def test_score_takes_a_pattern_and_says_how_it_read_the_folder(tmp_path, run):
    for subject, sample in ((1, 1), (1, 2), (2, 1)):
        picture = Image.fromarray(render_sample(subject, "left", sample).image)
        picture.save(tmp_path / f"{sample}of{subject}.bmp")
    done = run("score", tmp_path, "--pattern", "#of{subject}", "--out", tmp_path / "s.csv")
    assert "0 of 1 genuine pairs are refused and 0 of 2 impostor" in done.stdout
    assert done.stderr == (
        "Found 3 images (3 of unknown side) of 2 subjects. "
        "By the pattern '#of{subject}', 1of1.bmp is the one eye of '1'.\n"
    )
