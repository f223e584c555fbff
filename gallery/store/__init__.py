"""The gallery file. All SQL, migrations and checksums are in this package, behind `Store`."""

from irisfuse.gallery.store.checksums import CorruptionError
from irisfuse.gallery.store.integrity import CheckReport, back_up, check
from irisfuse.gallery.store.store import Store
from irisfuse.gallery.store.tables.blocks import BLOCK_SAMPLES, SPAN_SAMPLES, Batch, Stamps
from irisfuse.gallery.store.tables.samples import SampleContent, StoredSample, StoredTemplate
from irisfuse.gallery.store.tables.settings import BuiltModels
from irisfuse.gallery.store.tables.subjects import StoredSubject

__all__ = [
    "BLOCK_SAMPLES",
    "SPAN_SAMPLES",
    "Batch",
    "BuiltModels",
    "CheckReport",
    "CorruptionError",
    "SampleContent",
    "Stamps",
    "Store",
    "StoredSample",
    "StoredSubject",
    "StoredTemplate",
    "back_up",
    "check",
]
