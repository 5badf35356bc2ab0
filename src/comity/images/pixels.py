"""From an image file to pixels."""

import io
import threading
import warnings
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate

from PIL import Image, ImageOps, ImageSequence, ImageStat

from comity.errors import InputError
from comity.images import limits
from comity.images.limits import FORMATS, ImageTooLargeError

_WARNINGS = threading.Lock()  # The filters are shared by all threads.


def decode(data: bytes, mode: str = "L") -> Iterator[tuple[int, Image.Image]]:
    """The frames to read, numbered, upright and opaque. A size is checked from its header."""
    if len(data) > limits.MAX_IMAGE_BYTES:
        raise ImageTooLargeError("the image is over 20 MB: save it smaller")
    try:
        chosen, image = _choose_frames(_open(data)), _open(data)
        for number in chosen:
            image.seek(number)
            yield number, _opaque(ImageOps.exif_transpose(image), mode)
    except ImageTooLargeError:
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels() from None
    except Exception as error:  # Pillow's decoders raise nearly anything on a damaged file.
        raise InputError(
            f"not a readable image ({', '.join(FORMATS)}): save it again as PNG"
        ) from error


def square(data: bytes, side: int) -> Image.Image:
    """The first frame in colour, squeezed and not cropped, so that nothing at its edge is lost."""
    return next(decode(data, "RGB"))[1].resize((side, side), Image.Resampling.BICUBIC)


def _open(data: bytes) -> Image.Image:
    with _WARNINGS, warnings.catch_warnings(action="ignore"):  # Pillow's own limit is higher.
        return Image.open(io.BytesIO(data), formats=FORMATS)


def _choose_frames(image: Image.Image) -> list[int]:
    """Every page. Of a long animation, the frames that show at evenly spaced moments."""
    durations: list[float] = []
    most = limits.FRAMES_READ if image.format == "TIFF" else limits.MAX_FRAMES
    pixels = 0
    for frame in ImageSequence.Iterator(image):
        if frame.width * frame.height > limits.MAX_PIXELS or max(frame.size) > limits.MAX_SIDE:
            raise _too_many_pixels()
        if image.format == "MPO" or not getattr(image, "is_animated", False):
            return [0]  # A camera's further pictures are previews and depth maps.
        pixels += frame.width * frame.height
        if len(durations) == most or pixels > limits.MAX_PIXELS_IN_ALL:
            raise ImageTooLargeError(
                f"the image is over the limit of {most:,} frames or pages, or "
                f"{limits.MAX_PIXELS_IN_ALL:,} pixels in all: cut it up"
            )
        frame.load()  # WebP tells a frame's duration only then.
        durations.append(frame.info.get("duration") or 100)
    if len(durations) <= limits.FRAMES_READ:
        return list(range(len(durations)))
    ends, step = list(accumulate(durations)), sum(durations) / limits.FRAMES_READ
    return sorted({bisect(ends, (moment + 0.5) * step) for moment in range(limits.FRAMES_READ)})


def _too_many_pixels() -> ImageTooLargeError:
    return ImageTooLargeError(
        f"the image is over the limit of {limits.MAX_PIXELS:,} pixels, "
        f"or {limits.MAX_SIDE:,} on a side: scale it down or cut it up"
    )


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith("I"):  # Sixteen bits, which `convert` would clip.
        image = image.point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert(mode)
    image = image.convert("RGBA")
    grey, opacity = image.convert("LA").split()
    ground = Image.new("L", image.size, 0 if ImageStat.Stat(grey, opacity).mean[0] > 127 else 255)
    return Image.composite(image.convert(mode), ground.convert(mode), opacity)
