"""Collections of eye images: folders, manifests and rendered ones."""

from pathlib import Path

from irisfuse.core.errors import InputError
from irisfuse.datasets.dataset import Dataset, Photo
from irisfuse.datasets.manifest import read_manifest

__all__ = ["Dataset", "DatasetSource", "Photo", "open_dataset"]

DatasetSource = str | Path | Dataset


def open_dataset(source: DatasetSource, pattern: str | None = None) -> Dataset:
    """List a data set's images with their subjects and units. No image is read yet.

    Parameters
    ----------
    source
        A folder in one of the known layouts, a CSV manifest with the columns path, subject and
        unit, or a `Dataset`, which is returned as it is.
    pattern
        How a folder's paths tell their labels, such as "{subject}_{sample}_{unit}.png". By
        default, the known layouts are tried.

    Returns
    -------
    Dataset
        The photos, in a fixed order. Its `reading` says how a folder was understood.

    Raises
    ------
    InputError
        If no image is found, the manifest or the pattern has a mistake, or the folder can be read
        in two ways.
    """
    if not isinstance(source, Dataset) and Path(source).is_dir():
        from irisfuse.datasets.folders import read_folder  # `verify` need not load the layouts

        return read_folder(Path(source), pattern)
    if pattern is not None:
        name = source.name if isinstance(source, Dataset) else source
        raise InputError(f"{name}: this is not a folder, and a pattern is for a folder's paths.")
    return source if isinstance(source, Dataset) else read_manifest(Path(source))
