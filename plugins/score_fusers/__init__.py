"""The built-in score fusers."""

from irisfuse.core.contracts import ScoreFuser
from irisfuse.core.hookspecs import hookimpl
from irisfuse.plugins.score_fusers.sum import SumFuser


@hookimpl
def irisfuse_score_fusers() -> list[type[ScoreFuser]]:
    """Offers them to the registry."""
    return [SumFuser]
