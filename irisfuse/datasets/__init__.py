"""Collections of eye images: folders, manifests and rendered ones."""

from pathlib import Path

from irisfuse.datasets.dataset import Dataset, Photo
from irisfuse.datasets.folders import read_folder
from irisfuse.datasets.manifest import read_manifest

__all__ = ["Dataset", "DatasetSource", "Photo", "open_dataset"]

DatasetSource = str | Path | Dataset


def open_dataset(source: DatasetSource) -> Dataset:
    """List a data set's images with their subjects and units. No image is read yet.

    Parameters
    ----------
    source
        A folder in one of the known layouts, a CSV manifest with the columns path, subject and
        unit, or a `Dataset`, which is returned as it is.

    Returns
    -------
    Dataset
        The photos, in a fixed order.

    Raises
    ------
    InputError
        If no image is found, the manifest has a mistake, or one id is used in two folders.
    """
    if isinstance(source, Dataset):
        return source
    path = Path(source)
    return read_folder(path) if path.is_dir() else read_manifest(path)
