"""Side-by-side timing. The machine may be noisy, so rivals take turns and each keeps its best."""

import time
from collections.abc import Callable, Mapping


def race(
    rivals: Mapping[str, Callable[[], object]],
    rounds: int = 5,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Each rival's least seconds over the rounds, of CPU time unless another clock is given."""
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(rounds):
        for name, run in rivals.items():
            start = clock()
            run()
            best[name] = min(best[name], clock() - start)
    return best


def row(*cells: object) -> None:
    """One row of a table, in Markdown."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def report(job: str, ours: str, theirs: str, ratio: float) -> None:
    """One row of the table of speeds."""
    row(job, ours, theirs, f"{ratio:,.2f}")
