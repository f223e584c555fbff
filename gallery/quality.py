"""Whether an image is good enough to enrol, after the measures of ISO/IEC 29794-6."""

from irisfuse.core.pipeline import Capture

MIN_VISIBLE = 0.3


def complaint(capture: Capture) -> str | None:
    """What is wrong and how to retake the image, or None if it will do."""
    if capture.quality.visible < MIN_VISIBLE:
        return (
            f"only {capture.quality.visible:.0%} of the iris is visible ({MIN_VISIBLE:.0%} is "
            "needed to enrol). Retake it with the eye wide open."
        )
    return None
