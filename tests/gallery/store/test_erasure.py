import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from irisfuse import GalleryError, read_image
from irisfuse.gallery import subjects
from irisfuse.gallery.store import SampleContent, Store


def pieces(template):
    return {template[start : start + 16] for start in range(0, len(template) - 16, 128)}


def test_removal_erases_templates_and_id_even_from_the_log(staff, pair, eye):
    staff.enroll("annabel", *pair(1, 2))
    staff.verify("annabel", *pair(1, 3))
    staff.identify(*pair(1, 3))
    with Store.read(staff.path) as store:
        stored = store.samples.of(store.subjects.named("annabel"))
    traces = [b"annabel", *(t for s in stored for t in (s.image_digest, s.template[200:232]))]
    before = staff.path.read_bytes()
    assert all(trace in before for trace in traces)
    assert read_image(eye(1, "left"))[120].tobytes() not in before and b"1.png" not in before
    assert staff.remove("annabel").removed == 4
    after = staff.path.read_bytes()
    assert not any(trace in after for trace in traces)
    assert list(staff.path.parent.iterdir()) == [staff.path] and staff.check()
    events = [(e.event, e.subject) for e in staff.log() if e.key == 1]
    assert events == [(event, None) for event in ("enroll", "add", "verify", "identify", "remove")]


@pytest.mark.parametrize("template_bytes", [200, 2564, 20000])
def test_no_copy_outlasts_much_coming_and_going(staff, template_bytes):
    rng, held, gone = random.Random(template_bytes), {}, set()
    with Store.open(staff.path) as store, store.writing():
        for _ in range(2_000_000 // (template_bytes + 800)):
            name = rng.randbytes(rng.randint(8, 100)).hex()
            if len(held) < 5 or rng.random() < 0.55:
                held[name] = rng.randbytes(template_bytes)
                store.add_samples(name, [SampleContent("left", 1.0, b"", held[name])])
                continue
            old = rng.choice(list(held))
            gone.add(old[:16].encode())
            if rng.random() < 0.3:
                subjects.rename(store, old, name)
                held[name] = held.pop(old)
            else:
                subjects.remove(store, old, None, None)
                gone |= pieces(held.pop(old))
    content = staff.path.read_bytes()
    assert not gone & {content[at : at + 16] for at in starts(content, gone)}
    assert staff.check().subjects == len(held) + 3


def starts(content, wanted):
    """Where in `content` the first four bytes of any of `wanted` stand."""
    words = np.ndarray(len(content) - 3, "<u4", content, strides=1)
    heads = np.frombuffer(b"".join(piece[:4] for piece in wanted), "<u4")
    table = np.zeros(2**24, bool)
    table[heads >> 8] = True
    return np.flatnonzero(table[words >> 8] & (words != 0))


def test_an_eye_or_a_sample_can_go_alone(staff, pair):
    staff.enroll("annabel", *pair(1, 2))
    first = staff.samples("annabel")[0].sample
    with pytest.raises(GalleryError, match=f"'robert' has no sample {first}"):
        staff.remove("robert", sample=first)
    assert staff.remove("annabel", sample=first).remaining == 3
    assert staff.remove("annabel", unit="right").remaining == 1
    assert staff.verify("annabel", *pair(1, 3))
    assert staff.remove("annabel", unit="left").remaining == 0
    assert b"annabel" not in staff.path.read_bytes()


def test_a_newcomer_does_not_inherit_a_removed_subjects_log(staff, pair):
    staff.remove("cynthia")
    staff.enroll("cynthia", *pair(4))
    assert [entry.event for entry in staff.log("cynthia")] == ["enroll"]


def test_renaming_keeps_the_samples_and_erases_the_old_id(staff, pair):
    with pytest.raises(GalleryError, match="already a subject"):
        staff.rename("annabel", "robert")
    staff.rename("annabel", "007")
    assert staff.identify(*pair(1, 2)).subject == "007"
    assert b"annabel" not in staff.path.read_bytes()


def test_pruning_takes_only_older_entries_and_is_logged(staff):
    assert staff.prune_log(datetime.now(UTC) - timedelta(days=1)) == 0
    assert staff.prune_log(datetime.now(UTC) + timedelta(seconds=2)) == 5
    assert [entry.event for entry in staff.log()] == ["prune"]
