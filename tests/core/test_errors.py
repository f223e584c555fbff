import pickle
from pathlib import Path

import irisfuse
from irisfuse.core import errors

KINDS = [kind for kind in vars(errors).values() if getattr(kind, "code", None)]


def test_every_error_has_a_code_of_its_own_and_is_public_and_documented():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    assert len({kind.code for kind in KINDS}) == len(KINDS) > 10
    for kind in KINDS:
        assert getattr(irisfuse, kind.__name__) is kind
        assert kind is errors.IrisFuseError or f"| `{kind.code}` |" in manual


def test_every_error_can_come_back_from_a_worker_process():
    for kind in KINDS:
        copy = pickle.loads(pickle.dumps(kind("why")))
        assert (type(copy), str(copy)) == (kind, "why")
