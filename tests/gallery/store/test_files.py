import random
import shutil
import sqlite3
import stat
from contextlib import closing, suppress
from pathlib import Path

import pytest

from irisfuse import GalleryError, IrisFuseError
from irisfuse.gallery import Gallery
from irisfuse.gallery.store import migrations

FORMATS = Path(__file__).parents[1] / "formats"


def edit(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        for statement in statements:
            db.execute(statement)


def reads(gallery, images):
    return [
        gallery.subjects,
        gallery.duplicates,
        gallery.log,
        gallery.check,
        lambda: gallery.samples("annabel"),
        lambda: gallery.verify("annabel", *images),
        lambda: gallery.identify(*images),
        lambda: gallery.remove("robert"),
        lambda: gallery.set(fmr=1e-5),
        lambda: gallery.backup(gallery.path.with_name("copy.db")),
    ]


@pytest.mark.parametrize("version", range(1, len(migrations.MIGRATIONS) + 1))
def test_a_gallery_of_every_format_opens_and_verifies(tmp_path, version):
    folder = FORMATS / str(version)
    gallery = Gallery(shutil.copy(folder / "gallery.db", tmp_path))
    ann = folder / "ann-left.png", folder / "ann-right.png"
    assert gallery.check().samples == 5
    assert gallery.verify("ann", *ann) and not gallery.verify("007", *ann)
    assert gallery.identify(*ann).subject == "ann"
    assert [pair.subjects for pair in gallery.duplicates()] == [("007", "twin")]
    assert gallery.enroll("ann", *ann).samples == {"left": 2, "right": 2}


def test_a_migration_is_applied_whole_or_not_at_all(staff, monkeypatch):
    first, before = migrations.MIGRATIONS, staff.path.read_bytes()

    def step(*statements):
        return lambda db, schema: [db.execute(statement) for statement in statements]

    monkeypatch.setattr(migrations, "MIGRATIONS", (*first, step("CREATE TABLE more (x)", "FAIL")))
    with pytest.raises(GalleryError):
        staff.subjects()
    assert staff.path.read_bytes() == before
    monkeypatch.setattr(migrations, "MIGRATIONS", (*first, step("CREATE TABLE more (x)")))
    assert len(staff.subjects()) == 3 and staff.check()
    monkeypatch.undo()
    with pytest.raises(GalleryError, match="newer irisfuse"):
        staff.subjects()


def test_a_mistyped_path_creates_nothing(tmp_path, pair):
    for call in reads(Gallery(tmp_path / "typo.db"), pair(1)):
        with pytest.raises(GalleryError, match=r"typo\.db: there is no gallery"):
            call()
    assert not list(tmp_path.iterdir())


def foreign_with_a_pending_log(path):
    source = path.with_name("source")
    with closing(sqlite3.connect(source, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE notes (text)")
        shutil.copy(source, path)
        shutil.copy(f"{source}-wal", f"{path}-wal")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("name,eye\n" * 99), "not an irisfuse gallery"),
        (lambda path: path.write_text("\n"), "not an irisfuse gallery"),
        (lambda path: edit(path, "PRAGMA application_id = 0"), "not an irisfuse gallery"),
        (foreign_with_a_pending_log, "not an irisfuse gallery"),
        (lambda path: edit(path, "PRAGMA user_version = 99"), "newer irisfuse"),
        (lambda path: path.write_bytes(path.read_bytes()[:100_000]), "damaged"),
        (lambda path: edit(path, "DROP TRIGGER sample_erased"), "damaged"),
    ],
)
def test_other_files_are_refused_and_left_untouched(staff, pair, spoil, message):
    spoil(staff.path)
    before = {file: file.read_bytes() for file in staff.path.parent.iterdir()}
    writes = [lambda: staff.enroll("dee", *pair(4)), lambda: Gallery.create(staff.path)]
    for call in reads(staff, pair(1)) + writes:
        with pytest.raises(GalleryError, match=message):
            call()
    assert {file: file.read_bytes() for file in staff.path.parent.iterdir()} == before


def test_the_empty_file_of_a_killed_creation_is_taken_over(tmp_path, pair):
    gallery = Gallery(tmp_path / "empty.db")
    gallery.path.touch(0o644)
    assert gallery.enroll("ann", *pair(1)).created
    assert stat.S_IMODE(gallery.path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE samples SET template = zeroblob(length(template)) WHERE id = 1",
        "UPDATE samples SET subject = 1 WHERE subject = 2",
        "UPDATE model SET content = substr(content, 2)",
        "UPDATE rules SET fmr = 1",
    ],
)
def test_damage_is_an_error_and_never_a_match(staff, pair, damage):
    edit(staff.path, damage)
    with pytest.raises(GalleryError, match="damaged"):
        staff.verify("annabel", *pair(2, 2))
    assert not staff.check()


def test_a_damaged_subject_can_be_removed(staff):
    edit(staff.path, "UPDATE samples SET template = x'00' WHERE id = 1")
    assert "'annabel'" in staff.check().problems[0]
    staff.remove("annabel")
    assert staff.check()


def test_random_damage_gives_clear_errors_and_no_false_match(staff, pair):
    staff.verify("annabel", *pair(1, 2))
    sound, rng = staff.path.read_bytes(), random.Random(0)
    pages = [at for at in range(0, len(sound), 16384) if sound[at] in b"S\n\r"]
    places = [page + at for page in pages for at in range(-120, 24) if sound[page + at]]
    for _ in range(25):
        content = bytearray(sound)
        for at in rng.sample(places, 2):
            content[at] = rng.randrange(256)
        staff.path.write_bytes(content)
        for call in reads(staff, pair(4)[:1])[:-1]:
            with suppress(IrisFuseError):
                assert not getattr(call(), "match", False)


def test_a_backup_is_a_private_gallery_that_restores(staff, pair, tmp_path):
    copy = Gallery(tmp_path / "copy.db")
    staff.backup(copy.path)
    assert stat.S_IMODE(copy.path.stat().st_mode) == 0o600
    for taken in (copy.path, staff.path):
        with pytest.raises(GalleryError, match="already exists"):
            staff.backup(taken)
    staff.path.unlink()
    copy.backup(staff.path)
    assert staff.check() and staff.verify("annabel", *pair(1, 2))
