import json

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisfuse.cli.options import parse_choice

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(" ab=[]{}'\"\\,"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a ="), inner, max_size=2),
)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from(["a", "b", "c"]), VALUES))
def test_any_json_value_is_read_back(parameters):
    text = " ".join(["sum", *(f"{key}={json.dumps(v)}" for key, v in parameters.items())])
    assert parse_choice(text, "--fuser") == parameters | {"name": "sum"}


def test_values_may_be_toml_or_bare_text():
    parsed = parse_choice("x  a={b = 1, c = 'd e'} how=z-score", "--fuser")
    assert parsed == {"name": "x", "a": {"b": 1, "c": "d e"}, "how": "z-score"}


@pytest.mark.parametrize(
    ("text", "cause"), [("sum weights", "not KEY=VALUE"), ("sum weights=[1, 2", "don't pair up")]
)
def test_a_slip_is_named(text, cause):
    with pytest.raises(click.BadParameter, match=cause):
        parse_choice(text, "--fuser")
