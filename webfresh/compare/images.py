"""Content that is watched for how it looks: a screenshot, or what `differ: image` is given."""

import base64
import hashlib
import io
import struct
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal

from webfresh.errors import CheckError
from webfresh.model.images import Image, Picture
from webfresh.model.job import Job
from webfresh.util import extras

MAX_PIXELS = 100_000_000
MAX_WIDTH = 20_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF", "ICO")  # not EPS, for which Pillow runs a program
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_MOST_PAGES = 1000
_BEHIND = (204, 204, 204, 255)  # what is transparent; both white and black show on it
_SLAB = 1 << 20  # pixels that are copied at a time
_NO_ADDRESSES = (
    "webfresh opens no file or URL that a site names; give the image's own URL or file: path as the job's url,"
    " or take it from its page with use_browser and screenshot: SELECTOR"
)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or width > MAX_WIDTH:
        raise CheckError(
            f"the image would be {width:,} × {height:,} pixels;"
            f" the limit is {MAX_PIXELS // 10**6} million, and {MAX_WIDTH:,} across"
        )


def read(job: Job, data: bytes) -> Image:
    """`data` is a screenshot, the body after the job's filters, or the `data` of an earlier result."""
    data = _decoded(job, data)
    digest = hashlib.sha256()
    width = height = 0
    for row in rows(data):
        digest.update(row)
        width = len(row) // 3
        height += 1
    return Image(data, width, height, f"Image of {width} × {height} pixels, digest {digest.hexdigest()[:16]}")


def compare(job: Job, old: Image, new: Image) -> Picture | None:
    """None if they look the same."""
    return image(old, new, job, **_options(job))


def compare_stored(job: Job, old: bytes, new: bytes) -> Picture | None:
    return compare(job, read(job, old), read(job, new))


def rows(data: bytes) -> Iterator[bytes]:
    """An image file's pixels as RGB, upright and opaque. Frames and pages stand one under the other."""
    try:
        from PIL import Image as Pillow
        from PIL import ImageOps, ImageSequence, UnidentifiedImageError
    except ImportError:
        raise CheckError(extras.missing("image")) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # its limit on pixels is lower than ours
            Pillow.init()
            file = Pillow.open(io.BytesIO(data), formats=[name for name in _FORMATS if name in Pillow.OPEN])
        frames: Iterable[Pillow.Image] = [file]
        sizes = [file.size]
        if file.format == "TIFF":  # each page has a size of its own
            sizes = [page.size for page in islice(ImageSequence.Iterator(file), _MOST_PAGES + 1)]
            if len(sizes) > _MOST_PAGES:
                raise CheckError(f"the image has more than {_MOST_PAGES:,} pages")
        elif file.format in _ANIMATED:
            sizes *= getattr(file, "n_frames", 1)
        if len(sizes) > 1:
            frames = ImageSequence.Iterator(file)
        widest = max(width for width, _ in sizes)
        check_size(widest, sum(height for _, height in sizes))
        for frame in frames:
            ImageOps.exif_transpose(frame, in_place=True)
            step = max(_SLAB // frame.width, 1)
            for top in range(0, frame.height, step):
                slab = frame.crop((0, top, frame.width, min(top + step, frame.height)))
                if slab.mode.startswith("I;16"):
                    slab = slab.convert("I").point(lambda value: value / 256)
                if slab.has_transparency_data:
                    slab = Pillow.alpha_composite(Pillow.new("RGBA", slab.size, _BEHIND), slab.convert("RGBA"))
                pixels = slab.convert("RGB").tobytes()
                length = 3 * slab.width
                margin = b""
                if len(sizes) > 1:
                    margin = bytes(_BEHIND[:3]) * (widest - slab.width)
                yield from (pixels[at : at + length] + margin for at in range(0, len(pixels), length))
    except UnidentifiedImageError:
        hint = "for a page or an SVG, use screenshot: true"
        if data.strip().startswith((b"http://", b"https://", b"/")) and len(data.split()) == 1:
            hint = _NO_ADDRESSES
        raise CheckError(f"the content is not an image ({', '.join(_FORMATS)}); {hint}") from None
    except Pillow.DecompressionBombError:
        raise CheckError(f"the image has more than {MAX_PIXELS // 10**6} million pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, struct.error) as error:
        raise CheckError(f"the image is damaged: {error}") from None


def _options(job: Job) -> dict[str, Any]:
    call = job.comparison.differ
    if call and call.name == "image":
        return call.options
    return {}


def _decoded(job: Job, data: bytes) -> bytes:
    kind = _options(job).get("data_type")
    if not (kind and data.isascii()):  # an image file is not
        return data
    try:
        if kind == "ascii85":
            return base64.a85decode(data)
        return base64.b64decode(data.rpartition(b"base64,")[2])
    except ValueError:
        raise CheckError(f"the content is not {kind}, which data_type says it is") from None


def image(
    old: Image,
    new: Image,
    job: Job,
    *,
    data_type: Literal["ascii85", "base64", "url", "filename"] | None = None,  # acts when an image is read
    mse_threshold: float = 0,
) -> Picture | None:
    """The `image` differ. Unlike the others, it takes two images and gives a picture."""
    if old.text == new.text:
        return None
    from webfresh.compare.diff import picture, pixels

    pair = pixels.Pair(rows(old.data), rows(new.data), (old.width, new.width))
    if mse_threshold and (old.width, old.height) == (new.width, new.height) and pair.mse() < mse_threshold:
        return None
    lines, boxes = pair.changes()
    if not boxes:
        return None
    return picture.draw(pair, lines, boxes, old, new)


def _check(data_type: str | None = None, mse_threshold: float = 0) -> None:
    if data_type in ("url", "filename"):
        raise ValueError(f"data_type {data_type} is not supported, as {_NO_ADDRESSES}")
    if not mse_threshold >= 0:
        raise ValueError("mse_threshold cannot be below 0")


CHECKS = {image: _check}
