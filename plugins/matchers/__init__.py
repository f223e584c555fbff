"""The built-in matchers."""

from irisfuse.core.extension.contracts import Matcher
from irisfuse.core.extension.hookspecs import hookimpl
from irisfuse.plugins.matchers.cosine import CosineMatcher
from irisfuse.plugins.matchers.hamming import HammingMatcher


@hookimpl
def irisfuse_matchers() -> list[type[Matcher]]:
    """Offers the built-in matchers to the registry."""
    return [HammingMatcher, CosineMatcher]
