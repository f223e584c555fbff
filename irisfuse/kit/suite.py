"""The contract checks as pytest tests."""

from typing import Any, ClassVar

import pytest

from irisfuse.kit.checking import Plugin, checker_for


class ContractTests:
    """A base class that gives pytest one test for each check of a plugin's contract.

    Attributes
    ----------
    plugin
        A registered name, a class or an instance.
    kind
        Needed only if plugins of two kinds have that name.
    parameters
        Values to use in place of the plugin's defaults.

    Examples
    --------
    >>> class TestMine(ContractTests):
    ...     plugin = "mine"
    """

    plugin: ClassVar[Plugin]
    kind: ClassVar[str | None] = None
    parameters: ClassVar[dict[str, Any] | None] = None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Gives `test_contract` the checks of the plugin's kind."""
        if metafunc.function.__name__ == "test_contract":
            checker = checker_for(self.plugin, self.kind, self.parameters)
            cases = [(checker, check) for check in checker.checks]
            metafunc.parametrize(("checker", "check"), cases, ids=checker.checks)

    def test_contract(self, checker: Any, check: str) -> None:
        """Runs one check, and fails or skips with its reason."""
        result = checker.run(check)
        if result.status == "skipped":
            pytest.skip(result.detail)
        if result.status == "failed":
            pytest.fail(result.detail, pytrace=False)
