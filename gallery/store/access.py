"""What a program brings along whenever it opens a gallery."""

from dataclasses import dataclass, field

from irisfuse.gallery.store.encryption import KeySource
from irisfuse.gallery.store.tables.settings import BuiltModels


@dataclass
class Access:
    """The key, and the model that was built the last time."""

    key: KeySource = field(default_factory=KeySource)
    built: BuiltModels = field(default_factory=dict)
