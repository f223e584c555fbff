"""The method that each other one is tested against, which is fixed before any result is seen."""

from collections.abc import Mapping

from irisfuse.core.errors import InputError, suggestion


def baselines(groups: Mapping[str, str], named: str | None) -> dict[str, str]:
    """Give each method its baseline. `groups` holds the name of each method's recipe, in order.

    Without a name, the baseline is the first method under the same recipe. A name that leaves out
    the recipe stands for that method under each of them.
    """
    firsts = {group: name for name, group in reversed(list(groups.items()))}
    if named is None:
        return {name: firsts[group] for name, group in groups.items()}
    chosen = {name: named if named in groups else f"{named} ({g})" for name, g in groups.items()}
    if not set(chosen.values()) <= set(groups):
        raise InputError(
            f"The baseline {named!r} is none of the methods. {suggestion(named, groups)}"
        )
    return chosen
