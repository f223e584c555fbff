"""The gallery file. All SQL, migrations, checksums and encryption are here, behind `Store`."""

from irisfuse.gallery.store.access import Access
from irisfuse.gallery.store.checksums import CorruptionError
from irisfuse.gallery.store.connection import is_encrypted
from irisfuse.gallery.store.encryption import KeySource
from irisfuse.gallery.store.integrity import CheckReport, back_up, check
from irisfuse.gallery.store.rekeying import rekey
from irisfuse.gallery.store.store import Store
from irisfuse.gallery.store.tables.attempts import Failures, Tally, digest_of
from irisfuse.gallery.store.tables.blocks import BLOCK_SAMPLES, SPAN_SAMPLES, Batch, Stamps
from irisfuse.gallery.store.tables.marks import id_mark, image_mark, moved_mark
from irisfuse.gallery.store.tables.samples import SampleContent, StoredSample, StoredTemplate
from irisfuse.gallery.store.tables.subjects import StoredSubject

__all__ = [
    "BLOCK_SAMPLES",
    "SPAN_SAMPLES",
    "Access",
    "Batch",
    "CheckReport",
    "CorruptionError",
    "Failures",
    "KeySource",
    "SampleContent",
    "Stamps",
    "Store",
    "StoredSample",
    "StoredSubject",
    "StoredTemplate",
    "Tally",
    "back_up",
    "check",
    "digest_of",
    "id_mark",
    "image_mark",
    "is_encrypted",
    "moved_mark",
    "rekey",
]
