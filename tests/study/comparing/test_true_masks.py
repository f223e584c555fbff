import cv2
import numpy as np
import pytest

import irisfuse
from irisfuse.core.values import Contour, Segmentation
from irisfuse.study.comparing.true_masks import mask_errors, visible_iris


def test_the_errors_have_their_published_definitions():
    true, found = np.arange(10) < 4, np.isin(np.arange(10), [1, 2, 3, 4, 5])
    assert mask_errors(found, true) == pytest.approx([3 / 6, 3 / 10, (2 / 6 + 1 / 4) / 2])


def test_a_mask_counts_only_within_the_ring():
    upper = np.broadcast_to(np.arange(200)[:, None] < 100, (200, 200))
    found = Segmentation(Contour.circle(99.5, 99.5, 30), Contour.circle(99.5, 99.5, 80), upper)
    area = np.pi * (80**2 - 30**2) / 2
    assert visible_iris(found, (200, 200)).sum() == pytest.approx(area, rel=0.02)


def test_a_study_judges_its_segmenter_on_the_images_that_have_a_mask(eyes, tmp_path):
    data = irisfuse.open_dataset(eyes).where(lambda p: p.unit == "left" and int(p.subject) < 3)
    plan = irisfuse.Protocol(splits=1, train_share=0)
    with pytest.raises(irisfuse.InputError, match="no mask for any image"):
        irisfuse.run_study(data, plan, masks=tmp_path)
    capture = irisfuse.Pipeline.of(irisfuse.Recipe()).capture(data.photos[0].file)
    mask = visible_iris(capture.segmentation, capture.image.shape)
    (tmp_path / "001/left").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "001/left/1_mask.png"), mask.astype(np.uint8))
    others = data.where(lambda photo: photo == data.photos[0] or photo.file.stem != "1")
    found = irisfuse.run_study(others, plan, masks=tmp_path).segmentation
    assert found == {"neural": {"iou": 1, "nice1": 0, "nice2": 0, "failure_rate": 0, "images": 1}}
