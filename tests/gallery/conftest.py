import shutil

import numpy as np
import pytest

from irisfuse.gallery import Gallery


@pytest.fixture(scope="session")
def eye(eyes):
    """The path of a person's image."""
    return lambda person, unit, sample=1: eyes / f"{person:03d}/{unit}/{sample}.png"


@pytest.fixture(scope="session")
def pair(eye):
    """A person's left and right image."""
    return lambda person, sample=1: (eye(person, "left", sample), eye(person, "right", sample))


@pytest.fixture(scope="session")
def staff_file(tmp_path_factory, pair):
    gallery = Gallery(tmp_path_factory.mktemp("staff") / "staff.db")
    for person, name in enumerate(["annabel", "robert", "cynthia"], 1):
        gallery.enroll(name, *pair(person))
    return gallery.path


@pytest.fixture
def staff(staff_file, tmp_path):
    """A gallery of persons 1 to 3, with their first images."""
    return Gallery(shutil.copy(staff_file, tmp_path))


@pytest.fixture
def blank():
    return np.full((240, 320), 128, np.uint8)
