from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from irisfuse.core.errors import InputError, NoIrisError
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.values import Contour
from irisfuse.datasets.rendered import render_eye
from irisfuse.plugins.segmenters.given import GivenSegmenter

IMAGE, PATH = np.zeros((240, 320), np.uint8), Path("eyes/001/left/1.png")
HEADER = "path,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r\n"
ROW = "001/left/1.png,160.5,120,30,158,121,80\n"
PUPIL, LIMBUS = Contour.circle(160.5, 120, 30), Contour.circle(158, 121, 80)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    file = Path(name)
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(file)
    else:
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def from_table(text):
    return GivenSegmenter(boundaries=write("b.csv", text)).segment_file(IMAGE, PATH)


def from_osiris(text):
    return GivenSegmenter(boundaries=write("p/1_para.txt", text).parent).segment_file(IMAGE, PATH)


def from_mask(mask, name="masks/1.png", **parameters):
    write(name, mask)
    return GivenSegmenter(masks="masks", **parameters).segment_file(IMAGE, PATH)


def ring(lid=0):
    y, x = np.indices(IMAGE.shape)
    mask = (np.hypot(x - 160.5, y - 120) > 30) & (np.hypot(x - 158, y - 121) < 80) & (y >= lid)
    return mask * np.uint8(255)


def assert_circles(found, within=1e-9):
    assert np.abs(found.pupil.points - PUPIL.points).max() < within
    assert np.abs(found.limbus.points - LIMBUS.points).max() < within


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROW,
        "\ufeffCircles\r\n" + (HEADER.upper() + "\n" + ROW).replace("\n", "\r\n"),
        (HEADER + ROW).replace(",", ";").replace("0.5", "0,5"),
        HEADER.replace("_r", "_radius") + ROW + ROW,
        HEADER + ROW.replace("001/left/1.png", "..\\eyes\\001\\Left\\1.JPG"),
        HEADER + ROW.replace("001/left/1.png", "1"),
        HEADER + "1.png,9,9,3,9,9,8\n" + ROW + "002/left/1.png,9,9,3,9,9,8\n",
    ],
)
def test_circles_are_read_as_people_save_them(text):
    found = from_table(text)
    assert_circles(found)
    assert found.mask is None


def test_an_ellipse_is_tilted_clockwise_in_degrees():
    header = HEADER.replace("iris_r", "iris_a,iris_b,iris_angle")
    limbus = from_table(header + ROW.replace(",80", ",90,70,45")).limbus
    assert limbus.points[16] == pytest.approx(np.array([158, 121]) + 90 / np.sqrt(2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ROW.replace("001", "002"), "no path in b.csv"),
        (HEADER + ROW.replace("160.5", "nan"), "line 2: pupil_x is 'nan'"),
        (HEADER + ROW.replace(",80", ","), "line 2: iris_r is missing"),
        (HEADER + ROW.replace(",30", ",-30"), "line 2: pupil_r is -30"),
        (HEADER + ROW.replace(",30", ",90"), "does not lie inside"),
        (HEADER + ROW.replace("160.5", "400"), "outside its 320 x 240"),
        (HEADER + ROW + ROW.replace("30", "31"), "line 3.*another row, on line 2"),
        ("a,b\n1,2\n", "pupil_x"),
    ],
)
def test_a_bad_table_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        from_table(text)


def test_an_empty_row_is_an_image_without_an_iris():
    with pytest.raises(NoIrisError, match="empty"):
        from_table(HEADER + "1.png,,,,,,\n")


def test_an_edited_table_is_read_again():
    segmenter = GivenSegmenter(boundaries=write("b.csv", HEADER + ROW))
    assert_circles(segmenter.segment_file(IMAGE, PATH))
    write("b.csv", HEADER + ROW.replace(",30", ",35.5"))
    assert segmenter.segment_file(IMAGE, PATH).pupil.radius == pytest.approx(35.5)


def test_osiris_points_may_be_uneven_and_run_anticlockwise():
    uneven = [0, 120, 110, 100, 70, 64, 58, 8]
    lines = [" ".join(f"{x} {y} 0.5" for x, y in c.points[uneven]) for c in (PUPIL, LIMBUS)]
    assert_circles(from_osiris("8\r\n8\r\n" + "\r\n".join(lines)))


@pytest.mark.parametrize("text", ["", "8\n8\n1 2 3", "5 5" + " nan" * 30, b"\xff\xfe", "-1 1"])
def test_a_bad_osiris_file_is_named(text):
    with pytest.raises(InputError, match=r"1_para\.txt: not an OSIRIS"):
        from_osiris(text)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(["0", "5", "-1", "99", "1e999", "", '"', "x", "\n"]), max_size=33))
def test_damaged_files_raise_only_our_errors(words):
    osiris, row = "5 5 " + " ".join(words), HEADER + "1.png," + ",".join(words[:6])
    for read, text in ((from_osiris, osiris), (from_table, row)):
        try:
            found = read(text)
        except (InputError, NoIrisError):
            continue
        assert found.pupil.radius < found.limbus.radius


@pytest.mark.parametrize("lid", [0, 75, 100])
def test_boundaries_are_fitted_to_a_mask_that_a_lid_cuts(lid):
    found = from_mask(ring(lid))
    assert_circles(found, within=1.5)
    assert np.array_equal(found.mask, ring(lid) > 0)


@pytest.mark.parametrize(
    ("name", "mask", "parameters"),
    [
        ("masks/001/left/1.TIFF", ring(), {}),
        ("masks/1_mask.bmp", ring() > 0, {}),
        ("masks/left/1-Mask.png", ring() // 255, {}),
        ("masks/1.jpg", cv2.cvtColor(ring(), cv2.COLOR_GRAY2RGB), {}),
        ("masks/A_1.png", ring(), {"mask_names": ["A_{}"]}),
    ],
)
def test_masks_are_found_and_read_in_their_usual_forms(name, mask, parameters):
    assert np.array_equal(from_mask(mask, name, **parameters).mask, ring() > 0)


@pytest.mark.parametrize(
    ("mask", "name", "message"),
    [
        (ring(), "masks/002/left/1.png", "has no file for it"),
        (ring(), "elsewhere/1.png", "no such folder"),
        (ring()[1:], "masks/1.png", "320 x 239"),
        (~ring(), "masks/1.png", "white outside"),
        (ring() // 255 + (ring(180) > 0), "masks/1.png", "shades of grey"),
        (b"text", "masks/1.png", "not an image"),
    ],
)
def test_a_bad_mask_is_explained(mask, name, message):
    with pytest.raises(InputError, match=message):
        from_mask(mask, name)


@pytest.mark.parametrize("mask", [IMAGE, ring(200)])
def test_a_mask_without_a_ring_is_an_image_without_an_iris(mask):
    with pytest.raises(NoIrisError, match="its mask"):
        from_mask(mask)


def test_two_masks_for_one_image_are_refused():
    write("masks/1.bmp", ring())
    with pytest.raises(InputError, match="both"):
        from_mask(ring())


def test_an_image_is_not_its_own_mask():
    with pytest.raises(InputError, match="has no file for it"):
        GivenSegmenter(masks="eyes").segment_file(IMAGE, write(PATH, ring()))


def test_a_pipeline_uses_both_files_and_names_them_as_companions():
    eye = render_eye(0)
    (px, py), (x, y) = eye.truth.pupil.centre, eye.truth.limbus.centre
    table = write("b.csv", HEADER + f"1.png,{px},{py},{eye.truth.pupil.radius},{x},{y},79\n")
    mask = write("masks/1.png", eye.truth.mask)
    pipeline = Pipeline.of(Recipe(segmenter=GivenSegmenter(boundaries=table, masks="masks")))
    found = pipeline.capture(write(PATH, eye.image)).segmentation
    assert found.limbus.radius == pytest.approx(79)
    assert np.array_equal(found.mask, eye.truth.mask)
    assert pipeline.segmenter.companions(PATH) == [table, mask]
    with pytest.raises(InputError, match="not an array"):
        pipeline.capture(eye.image)


def test_a_missing_source_is_refused():
    with pytest.raises(InputError, match="set boundaries"):
        GivenSegmenter.parse({}, "recipe")
    with pytest.raises(InputError, match=r"b\.csv: no such file"):
        GivenSegmenter(boundaries="b.csv").segment_file(IMAGE, PATH)
