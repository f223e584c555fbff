"""Collections of eye images: folders, manifests and rendered ones."""

from pathlib import Path

from irisfuse.datasets.dataset import Dataset, Photo
from irisfuse.datasets.folders import read_folder
from irisfuse.datasets.manifest import read_manifest

__all__ = ["Dataset", "DatasetSource", "Photo", "open_dataset"]

DatasetSource = str | Path | Dataset


def open_dataset(source: DatasetSource) -> Dataset:
    """The data set in a folder or a CSV manifest."""
    if isinstance(source, Dataset):
        return source
    path = Path(source)
    return read_folder(path) if path.is_dir() else read_manifest(path)
