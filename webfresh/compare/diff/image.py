"""The `image` differ. Unlike the others, it takes two images and gives a picture."""

from typing import Literal

from webfresh.model.images import Image, Picture
from webfresh.model.job import Job

NO_ADDRESSES = (
    "webfresh opens no file or URL that a site names; give the image's own URL or file: path as the job's url,"
    " or take it from its page with use_browser and screenshot: SELECTOR"
)


def image(
    old: Image,
    new: Image,
    job: Job,
    *,
    data_type: Literal["ascii85", "base64", "url", "filename"] | None = None,  # acts when an image is read
    mse_threshold: float = 0,
) -> Picture | None:
    if old.text == new.text:
        return None
    from webfresh.compare.diff import picture, pixels

    pair = pixels.Pair(old, new)
    if mse_threshold and (old.width, old.height) == (new.width, new.height) and pair.mse() < mse_threshold:
        return None
    lines, boxes = pair.changes()
    return picture.draw(pair, lines, boxes, old, new) if boxes else None


def _check(data_type: str | None = None, mse_threshold: float = 0) -> None:
    if data_type in ("url", "filename"):
        raise ValueError(f"data_type {data_type} is not supported, as {NO_ADDRESSES}")
    if not mse_threshold >= 0:
        raise ValueError("mse_threshold cannot be below 0")


CHECKS = {image: _check}
