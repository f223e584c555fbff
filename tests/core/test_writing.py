import shutil
from pathlib import Path

import numpy as np
import pytest

import irisfuse
from irisfuse import Gallery, InputError, WriteError
from irisfuse.core.writing import whole_file, write_file


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return Gallery.create(tmp_path_factory.mktemp("kept") / "staff.db").path.read_bytes()


@pytest.fixture
def few(eyes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(eyes / "001", "few/001")
    Path("eyes").symlink_to(eyes)


WRITERS = {
    "m.model": lambda: irisfuse.save_model(irisfuse.open_model(), "m.model"),
    "s.csv": lambda: irisfuse.score("few", "s.csv"),
    "t.model": lambda: irisfuse.train("eyes", irisfuse.Recipe(), "t.model"),
    "out/001/left/1.png": lambda: irisfuse.render_dataset("out", 1, 1),
    "out/a-mask.png": lambda: irisfuse.inspect("few/001/left/1.png").save_pictures("out", "a"),
}


@pytest.mark.parametrize("target", WRITERS)
def test_no_writer_overwrites_a_gallery(few, content, target):
    write_file(target, content)
    with pytest.raises(InputError, match="this is a gallery"):
        WRITERS[target]()
    assert Path(target).read_bytes() == content


def test_a_gallery_is_safe_behind_a_link_a_damaged_header_or_its_journals_name(tmp_path, content):
    write_file(tmp_path / "staff.db", content)
    write_file(tmp_path / "damaged.db", b"R" + content[1:])
    (tmp_path / "link").symlink_to("staff.db")
    for name in ("link", "damaged.db", "staff.db-journal"):
        with pytest.raises(InputError, match=f"{name}: this is a gallery"):
            write_file(tmp_path / name, b"other")


def test_a_gallery_that_is_made_during_the_job_is_kept(tmp_path, content):
    with pytest.raises(InputError, match="gallery"), whole_file(tmp_path / "late.db"):
        (tmp_path / "late.db").write_bytes(content)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [content]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_failed_write_names_the_file():
    with pytest.raises(WriteError, match=r"^/dev/full: can't be written: No space"):
        irisfuse.save_model(irisfuse.open_model(), "/dev/full")


@pytest.mark.parametrize("bad", [np.full((240, 320), 128, np.uint8), np.zeros(3)])
def test_an_error_about_an_array_says_which_of_the_two_it_is(eyes, bad):
    good = eyes / "001/left/1.png"
    for images, role in [((bad, good), "reference"), ((good, bad), "probe")]:
        with pytest.raises(irisfuse.IrisFuseError, match=f"^the {role} array: "):
            irisfuse.compare(*images)
