"""Each check catches the fault that it is there for."""

from itertools import count

import numpy as np
import pytest

from irisfuse import (
    Contour,
    Encoder,
    InputError,
    IrisCode,
    Matcher,
    PluginError,
    ScoreFuser,
    Segmentation,
    Segmenter,
    TemplateFuser,
    block_mean,
)
from irisfuse.kit.catalogue import find_plugin
from irisfuse.kit.checking import check_plugin, checker_for
from irisfuse.kit.suite import ContractTests

CALLS = count()


def plugin(contract, **members):
    return type(contract)(
        "Faulty", (contract,), {"name": "faulty", "__module__": __name__, **members}
    )


def signs(texture):
    cells = block_mean(texture.pixels, 4)
    return cells > np.roll(cells, 1, axis=1)


def encoder(encode=lambda texture: IrisCode(signs(texture)), **members):
    return plugin(Encoder, encode=lambda self, texture: encode(texture), **members)


def overwriting(texture):
    texture.pixels[0] = 0
    return IrisCode(signs(texture))


class Hoarding(Encoder):
    name = "hoarding"

    def with_state(self, state):
        copy = super().with_state(state)
        copy.__dict__["level"] = self.__dict__.get("level", 0)
        return copy

    def fit(self, textures, eyes):
        self.__dict__["level"] = 128
        return {}

    def encode(self, texture):
        return IrisCode(texture.pixels > self.__dict__["level"])


def segmenter(change):
    def segment(self, image):
        found = find_plugin("neural")().segment(image) if image.std() else None
        return change(found)

    return plugin(Segmenter, segment=segment)


def contours(change):
    return segmenter(
        lambda s: Segmentation(*(Contour(change(c.points)) for c in (s.pupil, s.limbus)))
    )


def template_fuser(fuse):
    return plugin(TemplateFuser, fuse=lambda self, codes: fuse(codes["masek"]))


def score_fuser(fuse, **members):
    return plugin(ScoreFuser, fuse=lambda self, scores, quality=None: fuse(scores), **members)


def saturating_fuser(unbounded):
    return score_fuser(
        lambda scores: np.tanh(highest(scores) / 20),
        saturates=property(bool),
        fuse_unbounded=lambda self, scores, quality=None: unbounded(scores),
    )


def matcher(compare, **members):
    return plugin(Matcher, compare=lambda self, *codes: compare(*codes), **members)


def slopes(texture):
    return np.diff(block_mean(texture.pixels, 4), append=128)


def masked_agreement(probes, references):
    both = probes.mask[:, None] & references.mask
    return ((probes.bits[:, None] == references.bits) & both).sum(axis=2) / both.sum(axis=2)


def highest(scores):
    return np.fmax.reduce(scores, axis=1)


FAULTS = [
    ("shapes", "not a boolean", encoder(lambda t: IrisCode(signs(t).astype(int)))),
    ("shapes", "after bits of shape", encoder(lambda t: IrisCode(np.append(t.mask[t.mask], True)))),
    ("shapes", "ZeroDivisionError", encoder(lambda t: IrisCode(t.pixels > 1 / int(t.mask.sum())))),
    ("determinism", "two answers", encoder(lambda t: IrisCode(np.roll(signs(t), next(CALLS))))),
    ("inputs", "changed its input", encoder(overwriting)),
    ("state", "saved and loaded", Hoarding),
    ("state", "not an array of numbers", encoder(fit=lambda *_: {"model": object()})),
    ("rotation", "angular_step", encoder(angular_step=property(lambda self: 2))),
    ("masks", "keeps 0%", encoder(lambda t: IrisCode(t.pixels > 128, ~t.mask))),
    ("information", "hardly tell", encoder(lambda t: IrisCode(t.pixels > -1))),
    ("shapes", "NaN", encoder(lambda t: np.where(t.mask, t.pixels, np.nan))),
    ("rotation", "angular_step", encoder(slopes, angular_step=2)),
    ("rotation", "Remove rotation_invariant", encoder(slopes, rotation_invariant=True)),
    ("information", "hardly tell", encoder(lambda t: np.ones(8))),
    ("shapes", "returned shape (5, 3)", matcher(lambda p, r: r @ p.T)),
    ("shapes", "NoneType", matcher(masked_agreement, takes="bits")),
    ("rows", "alone", matcher(lambda p, r: p @ (r - r.mean(axis=0)).T)),
    ("direction", "negate a distance", matcher(lambda p, r: -p @ r.T)),
    ("shapes", "not a Segmentation", segmenter(lambda found: found)),
    ("geometry", r"Points are (x, y)", contours(lambda points: points[:, ::-1])),
    ("rotation", "from +x towards +y", contours(lambda points: points[::-1])),
    ("masks", "must be True", segmenter(lambda s: Segmentation(s.pupil, s.limbus, ~s.mask))),
    ("shapes", "rotations, bits", template_fuser(lambda code: IrisCode(code.bits.ravel()))),
    ("rotation", "each rotation", template_fuser(lambda code: IrisCode(code.bits[::-1]))),
    ("shapes", "returned shape", score_fuser(lambda scores: scores)),
    ("rows", "differently alone", score_fuser(lambda s: highest(s) / s.max())),
    ("missing", "lacks one source", score_fuser(lambda scores: scores.sum(axis=1))),
    ("missing", "no source got", score_fuser(lambda scores: np.nansum(scores, axis=1))),
    ("direction", "above impostors", score_fuser(lambda scores: -highest(scores))),
    ("extremes", "NaN or infinity", score_fuser(lambda s: np.where(s[:, 0] > 99, np.nan, s[:, 0]))),
    ("monotone", "lowered", score_fuser(lambda s: np.sin(highest(s)), monotone=property(bool))),
    ("saturates", "stops rising", score_fuser(lambda scores: np.tanh(highest(scores)))),
    ("unbounded", "returned shape", saturating_fuser(lambda scores: scores)),
    ("unbounded", "IndexError", saturating_fuser(lambda scores: scores[:, 2])),
    ("unbounded", "None for some", saturating_fuser(lambda s: highest(s) if s[1:].size else None)),
    ("unbounded", "differently alone", saturating_fuser(lambda s: highest(s) / s.max())),
    ("unbounded", "lacks one source", saturating_fuser(lambda scores: scores.sum(axis=1))),
    ("unbounded", "above impostors", saturating_fuser(lambda scores: -highest(scores))),
    ("unbounded", "stops rising", saturating_fuser(lambda scores: highest(scores).clip(max=50))),
]


@pytest.mark.parametrize(("check", "cause", "faulty"), FAULTS)
def test_a_fault_fails_its_check(check, cause, faulty):
    outcome = checker_for(faulty).run(check)
    assert outcome.status == "failed"
    assert cause in outcome.detail


def test_the_unbounded_result_is_checked_only_where_there_is_one():
    assert checker_for(saturating_fuser(highest)).run("unbounded").status == "passed"
    assert checker_for(score_fuser(highest)).run("unbounded").status == "skipped"
    assert checker_for("sum").run("unbounded").status == "skipped"
    tanh = checker_for("sum", parameters={"normalisation": "tanh"})
    assert tanh.run("unbounded").status == "passed"


def test_a_report_is_false_and_has_no_figures_after_a_failure():
    report = check_plugin(encoder(overwriting))
    assert not report
    assert not report.figures


def test_an_unregistered_class_is_measured_and_stays_unregistered():
    report = check_plugin(encoder(angular_step=property(lambda self: 4)))
    assert report
    assert [outcome.check for outcome in report.checks if outcome.status == "skipped"] == ["masks"]
    assert report.figures["bits"] == 16 * 128
    with pytest.raises(PluginError, match="No plugin is named 'faulty'"):
        find_plugin("faulty")


def test_a_segmenter_that_works_only_on_files_is_skipped():
    class Listed(Segmenter):
        name = "listed"
        folder: str

        def segment(self, image):
            raise InputError("Pass a file.")

        def segment_file(self, image, path):
            raise InputError(f"{path} is not listed.")

    assert {outcome.status for outcome in check_plugin(Listed).checks} == {"skipped"}


def test_the_pytest_suite_fails_with_the_cause():
    with pytest.raises(pytest.fail.Exception, match="changed its input"):
        ContractTests().test_contract(checker_for(encoder(overwriting)), "inputs")


class TestTheSuiteRunsEveryCheck(ContractTests):
    plugin = "masek"
