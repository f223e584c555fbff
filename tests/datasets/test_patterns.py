import pytest

from irisfuse import InputError
from irisfuse.datasets.patterns import Pattern


@pytest.mark.parametrize(
    ("pattern", "path", "labels"),
    [
        ("{subject}_{sample}_{unit}.png", "a/007_2_R.PNG", ("007", "right", "2", None)),
        ("{subject}_{sample}_{unit}.png", "007_2_R.jpg", None),
        ("{subject}_{sample}_{unit}", "ann_lee_2_R.jpg", None),
        ("{subject:*}_{sample}_{unit}", "ann_lee_2_os.jpg", ("ann_lee", "left", "2", None)),
        ("{session}\\{subject}\\*", "x/day 1/a_b.c/1.png", ("a_b.c", None, None, "day 1")),
        ("{subject}-{sample}", "7-1.png", ("7", None, "1", None)),
        ("{subject:#+}{unit:2|1}{sample:##}", "123105.bmp", ("123", "right", "05", None)),
        ("{subject}/{subject}_*", "7/8_1.png", None),
        ("**/({subject}) [#]", "(7) [1].png", ("7", None, None, None)),
        ("{subject}/*", "1.png", None),
    ],
)
def test_a_pattern_reads_the_labels(pattern, path, labels):
    label = Pattern(pattern).read(path)
    assert (label and (label.subject, label.unit, label.sample, label.session)) == labels


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{subjct}_*", "Did you mean 'subject'"),
        ("{unit}/*", "no {subject}"),
        ("", "no {subject}"),
        ("{subject_*", "braces"),
        ("{subject}{sample}", "where {sample} starts"),
        ("{subject}_{unit:1}", "two spellings"),
        ("{subject}" + "_*" * 9, "stars"),
        ("{subject}" + "a" * 200, "more than 200"),
    ],
)
def test_a_mistake_is_named(pattern, message):
    with pytest.raises(InputError, match=message):
        Pattern(pattern)
