import math
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from irisfuse import GalleryError, read_image
from irisfuse.gallery import Gallery, shelves
from irisfuse.gallery.store import BLOCK_SAMPLES, SampleContent, Store


def skip_a_block(gallery):
    """As if that many samples had come and gone."""
    with Store.open(gallery.path) as store, store.writing():
        _, ids = store.add_samples("gone", [SampleContent("left", 1.0, b"", b"0")] * BLOCK_SAMPLES)
        store.erase_samples(store.subjects.named("gone"), set(ids))


def test_the_owner_is_found_and_a_stranger_is_not(staff, pair):
    found = staff.identify(*pair(2, 2))
    assert found.subject == "robert" and [c.match for c in found.candidates] == [True, False, False]
    stranger = staff.identify(*pair(4))
    assert not stranger and stranger.subject is None


def test_an_empty_gallery_matches_nobody(tmp_path, pair):
    found = Gallery.create(tmp_path / "empty.db").identify(*pair(1))
    assert not found and found.candidates == ()


@pytest.mark.parametrize("cache", [True, False])
def test_the_candidates_are_the_best_by_verify_across_blocks(staff, pair, eye, cache):
    skip_a_block(staff)
    staff.enroll("annabel", eye(1, "left", 2))
    for person in range(4, 8):
        staff.enroll(str(person), eye(person, "left"), eye(person, "right") if person % 2 else None)
    gallery = Gallery(staff.path, cache=cache)
    for shown in (pair(1, 3), ([eye(6, "left", 2), eye(9, "left")], eye(9, "right"))):
        scores = {s.subject: gallery.verify(s.subject, *shown).score for s in gallery.subjects()}
        found = gallery.identify(*shown, top=2)
        assert found.searched == 7
        assert [c.score for c in found.candidates] == sorted(scores.values(), reverse=True)[:2]
        assert all(c.score == scores[c.subject] for c in found.candidates)
    with pytest.raises(GalleryError, match="already enrolled"):
        gallery.enroll("again", eye(7, "right", 2))


def test_the_threshold_rises_with_the_gallery_and_never_falls_below_verify(staff, pair):
    assert staff.identify(*pair(1, 2)).threshold == 6
    staff.set(fmr=0.01)
    assert staff.identify(*pair(1, 2)).threshold == pytest.approx(-math.log10(1e-3 / 3))


def test_only_changed_blocks_are_read_again(staff, pair, monkeypatch):
    skip_a_block(staff)
    staff.identify(*pair(1, 2))
    starts, read = [], shelves._read
    monkeypatch.setattr(shelves, "_read", lambda *given: starts.append(given[2]) or read(*given))
    staff.verify("annabel", *pair(1, 2))
    staff.enroll("dee", *pair(4))
    assert staff.identify(*pair(4, 2)).subject == "dee"
    assert starts == [BLOCK_SAMPLES]


def test_a_removal_by_another_process_is_seen_at_the_next_call(staff, pair):
    assert staff.identify(*pair(1, 2))
    command = ["-m", "irisfuse", "gallery", "remove", "annabel", "--yes", "--gallery", staff.path]
    subprocess.check_output([sys.executable, *command])
    found = staff.identify(*pair(1, 2))
    assert not found and found.searched == 2
    with pytest.raises(GalleryError, match="No subject"):
        staff.verify("annabel", *pair(1, 2))


def test_a_replaced_file_is_seen_at_the_next_call(staff, pair, tmp_path):
    other = Gallery(shutil.copy(staff.path, tmp_path / "other.db"))
    other.enroll("eve", *pair(5))
    staff.enroll("dee", *pair(4))
    assert staff.identify(*pair(4, 2))
    other.path.replace(staff.path)
    assert staff.identify(*pair(5, 2), top=1).subject == "eve"
    assert not staff.identify(*pair(4, 2))


def test_threads_may_share_a_gallery(staff, pair):
    def work(person):
        staff.enroll(str(person), *pair(person))
        return staff.identify(*pair(person, 2)).subject

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4, 8))) == ["4", "5", "6", "7"]


def test_the_path_for_an_old_sqlite_gives_the_same(staff, pair, monkeypatch):
    expected = staff.identify(*pair(1, 2))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 0))
    assert Gallery(staff.path).identify(*pair(1, 2)) == expected


def crowd(gallery, count):
    """Subjects with random codes, and the masks of an enrolled eye."""
    model, rng = gallery.model, np.random.default_rng(0)
    like = model.pipeline.reference(model.pipeline.canary, "left")
    record = np.frombuffer(like.to_bytes(), like.record_type).copy()
    bits = record["masek"]["words"][:, 0]
    with Store.open(gallery.path) as store, store.writing():
        for number in range(count):
            for unit in ("left", "right")[: 1 + number % 2]:
                bits[:] = rng.bit_generator.random_raw(bits.shape)
                content = SampleContent(unit, 1.0, bytes(8), record.tobytes())
                store.add_samples(f"crowd {number}", [content])


@pytest.mark.parametrize("policy", ["any", "both"])
@pytest.mark.parametrize("cache", [True, False])
def test_a_staged_search_of_a_crowd_decides_as_the_full_one(staff, pair, policy, cache):
    crowd(staff, 1500)
    staff.set(policy=policy)
    gallery = Gallery(staff.path, cache=cache)
    found = gallery.identify(*pair(2, 2), top=1, staged=True)
    assert found.subject == "robert" and found == gallery.identify(*pair(2, 2), top=1)
    assert found.searched == {"any": 1503, "both": 753}[policy]
    assert not gallery.identify(*pair(4), staged=True)
    staff.remove("robert")
    assert not gallery.identify(*pair(2, 2), staged=True)


@pytest.mark.parametrize("count", [1500, 6000], ids=["in full", "by sketches"])
def test_a_duplicate_is_found_in_a_crowd_on_either_side(staff, eye, count):
    crowd(staff, count)
    with pytest.raises(GalleryError, match="left eye of 'robert'"):
        staff.enroll("again", right=eye(2, "left", 2))
    assert staff.enroll("new", eye(4, "left", 1), eye(4, "right", 1)).created
    with pytest.raises(GalleryError, match="right eye of 'new'"):
        staff.enroll("again", left=eye(4, "right", 2))


def test_a_staged_search_of_an_empty_gallery_matches_nobody(tmp_path, pair):
    assert not Gallery.create(tmp_path / "empty.db").identify(*pair(1), staged=True).candidates


@pytest.mark.parametrize("blocks", [1, 2])
@pytest.mark.parametrize("staged", [False, True])
def test_swapped_eyes_are_said_but_name_nobody(staff, pair, blocks, staged):
    if blocks > 1:
        skip_a_block(staff)
    left, right = pair(2, 2)
    for shown in ({"left": right, "right": left}, {"right": left}):
        found = staff.identify(**shown, staged=staged)
        assert found.swapped and "swapped" in found.notes[0]
        assert not found and found.subject is None and not any(c.match for c in found.candidates)
    assert not staff.identify(*pair(4), staged=staged).swapped


@pytest.mark.parametrize("turn", [np.fliplr, np.flip])
def test_a_flipped_duplicate_is_found_by_sketches(staff, eye, turn):
    crowd(staff, 6000)
    with pytest.raises(GalleryError, match="left eye of 'robert'"):
        staff.enroll("again", turn(read_image(eye(2, "left", 2))))
