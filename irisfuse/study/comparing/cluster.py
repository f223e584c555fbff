"""Work spread over this machine's cores, or over a Dask cluster."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from irisfuse.core.errors import InputError, PluginError
from irisfuse.core.extension.registry import SCRIPT, registry
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.runtime.processes import process_map

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Cluster:
    """A connection to a Dask scheduler."""

    client: Any

    def check_plugins(self, pipeline: Pipeline) -> None:
        """Raises unless every worker has the releases of the pipeline's plugins that we have."""
        wanted = {(stage.kind, stage.name) for stage in pipeline.components}
        ours = _releases(wanted)
        for worker, theirs in self.client.run(_releases, wanted, on_error="return").items():
            for what, release in ours.items():
                if isinstance(theirs, Exception) or theirs.get(what) != release:
                    raise PluginError(f"The worker {worker} lacks {what}: install {release} there.")

    def check_files(self, files: Sequence[Path]) -> None:
        """Raises unless every worker sees the first of the files that we see."""
        for file in islice(filter(Path.is_file, files), 1):
            for worker, seen in self.client.run(os.path.isfile, str(file)).items():
                if not seen:
                    raise InputError(
                        f"The worker {worker} can't see {file}. Workers need the images at the "
                        "same paths as this machine."
                    )

    def map(self, function: Callable[[T], R], items: Iterable[T], batch: int) -> Iterator[R]:
        """Like `ordered_map`, `batch` items a task. Dask runs a lost worker's tasks again."""
        from cloudpickle.cloudpickle import dumps

        # A task, where scattered data would be lost with the last worker that holds it.
        shared = self.client.submit(pickle.loads, dumps(function), pure=False)
        ahead, rest = 3 * sum(self.client.nthreads().values()), iter(items)
        pending: deque[Any] = deque()
        while chunk := list(islice(rest, batch)):
            pending.append(self.client.submit(_each, shared, pickle.dumps(chunk), pure=False))
            if len(pending) > ahead:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


Workers = int | Cluster | None
"""A number of cores, a cluster, or None for every core."""


def spread(
    function: Callable[[T], R], items: Iterable[T], workers: Workers, images: int, batch: int = 1
) -> Iterator[R]:
    """Map `function` over the items on these workers, in order. Both must pickle.

    `images` says about how many images the whole job covers, and so if workers are worth starting.
    """
    if isinstance(workers, Cluster):
        return workers.map(function, items, batch)
    return process_map(function, items, workers, images, batch)


def threads_of(workers: Workers) -> int | None:
    """The number of threads for work that stays on this machine; None for one on each core."""
    return None if isinstance(workers, Cluster) else workers


@contextmanager
def working(cores: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Connect to the cluster at the address `scheduler`, or without one, yield `cores`."""
    if scheduler is None:
        yield cores
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("A scheduler needs Dask: install irisfuse's `dask` extra.") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there ({error}).") from error
    try:
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{scheduler}: the scheduler has no workers.") from error
        yield Cluster(client)
    except KilledWorker as error:
        raise InputError(f"{scheduler}: one task killed several workers: {error}") from error
    finally:
        client.close()


def _each(function: Callable[[Any], R], items: bytes) -> list[R]:
    """Run one task on a worker. The items come pickled, or Dask would search them for tasks."""
    return [function(item) for item in pickle.loads(items)]


def _releases(components: set[tuple[str, str]]) -> dict[str, str]:
    """The installed releases of irisfuse and these plugins. A script's class needs none."""
    found = {"this release of irisfuse": f"irisfuse {version('irisfuse')}"}
    for (kind, name), entry in registry().entries.items():
        if (kind, name) in components and entry.package != SCRIPT:
            what = f"version {entry.component.version} of the {kind} {name!r}"
            found[what] = f"{entry.package} {version(entry.package)}"
    return found
