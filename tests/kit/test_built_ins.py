import pytest

from irisfuse.kit.catalogue import list_plugins
from irisfuse.kit.checking import check_plugin

BUILT_IN = [(p.name, p.kind, None) for p in list_plugins().plugins if p.package == "irisfuse"]
VARIANTS = [
    ("sum", "score-fuser", {"normalisation": "tanh", "weights": [1, 2]}),
    ("plr", "score-fuser", {"joint": True}),
    ("rvm", "score-fuser", {"joint": True}),
]


@pytest.mark.parametrize(("name", "kind", "parameters"), BUILT_IN + VARIANTS, ids=str)
def test_a_built_in_plugin_keeps_its_contract(name, kind, parameters):
    report = check_plugin(name, kind, parameters)
    assert [outcome for outcome in report.checks if outcome.status == "failed"] == []
    if name == "given":
        assert {outcome.status for outcome in report.checks} == {"skipped"}
    else:
        assert report.figures["auc"] > 0.95
