"""From an image file to pixels."""

import io
import threading
import warnings

from PIL import Image, ImageOps, ImageStat

from comity.errors import InputError
from comity.images.limits import FORMATS, MAX_IMAGE_BYTES, MAX_PIXELS, MAX_SIDE, ImageTooLargeError

_WARNINGS = threading.Lock()  # The filters are shared by all threads.


def decode(data: bytes) -> Image.Image:
    """The first frame, upright and in grey. Its size is checked from the header alone."""
    if len(data) > MAX_IMAGE_BYTES:
        raise ImageTooLargeError(f"the image is over {MAX_IMAGE_BYTES >> 20} MB: save it smaller")
    too_large = ImageTooLargeError(
        f"the image is over the limit of {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side: "
        "scale it down or cut it up"
    )
    try:
        with _WARNINGS, warnings.catch_warnings(action="ignore"):  # Pillow's own limit is higher.
            image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height <= MAX_PIXELS and max(image.size) <= MAX_SIDE:
            return _grey(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        pass
    except Exception as error:  # Pillow's decoders raise nearly anything on a damaged file.
        raise InputError(
            f"not a readable image ({', '.join(FORMATS)}): save it again as PNG"
        ) from error
    raise too_large


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Sixteen bits, which `convert` would clip.
        image = image.point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("L")
    grey, opacity = image.convert("RGBA").convert("LA").split()
    ground = Image.new("L", image.size, 0 if ImageStat.Stat(grey, opacity).mean[0] > 127 else 255)
    return Image.composite(grey, ground, opacity)
