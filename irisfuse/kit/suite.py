"""The contract checks as pytest tests."""

from typing import Any, ClassVar

import pytest

from irisfuse.kit.checking import Plugin, trial_of


class ContractTests:
    """Subclass it as `class TestMine(ContractTests): plugin = "mine"` for one test a check."""

    plugin: ClassVar[Plugin]
    kind: ClassVar[str | None] = None
    parameters: ClassVar[dict[str, Any] | None] = None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Gives `test_contract` the checks of the plugin's kind."""
        if metafunc.function.__name__ == "test_contract":
            trial = trial_of(self.plugin, self.kind, self.parameters)
            cases = [(trial, check) for check in trial.checks]
            metafunc.parametrize(("trial", "check"), cases, ids=trial.checks)

    def test_contract(self, trial: Any, check: str) -> None:
        """One check."""
        outcome = trial.run(check)
        if outcome.status == "skipped":
            pytest.skip(outcome.detail)
        if outcome.status == "failed":
            pytest.fail(outcome.detail, pytrace=False)
