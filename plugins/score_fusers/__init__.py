"""The built-in score fusers."""

from irisfuse.core.extension.contracts import ScoreFuser
from irisfuse.core.extension.hookspecs import hookimpl
from irisfuse.plugins.score_fusers.logistic import LogisticFuser
from irisfuse.plugins.score_fusers.max import MaxFuser
from irisfuse.plugins.score_fusers.min import MinFuser
from irisfuse.plugins.score_fusers.plr import LikelihoodRatioFuser
from irisfuse.plugins.score_fusers.product import ProductFuser
from irisfuse.plugins.score_fusers.rvm import RelevanceVectorFuser
from irisfuse.plugins.score_fusers.sum import SumFuser
from irisfuse.plugins.score_fusers.svm import SupportVectorFuser


@hookimpl
def irisfuse_score_fusers() -> list[type[ScoreFuser]]:
    """Offer the built-in score fusers to the registry."""
    return [
        SumFuser,
        LikelihoodRatioFuser,
        SupportVectorFuser,
        RelevanceVectorFuser,
        MinFuser,
        MaxFuser,
        ProductFuser,
        LogisticFuser,
    ]
