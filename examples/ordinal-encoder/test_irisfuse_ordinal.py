from irisfuse.kit.suite import ContractTests


class TestOrdinal(ContractTests):
    plugin = "ordinal"
