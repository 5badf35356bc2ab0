"""From an image file to dark letters on a light ground, which is what Tesseract reads."""

import io
from collections.abc import Iterator

from PIL import Image, ImageOps, ImageStat

from comity.errors import InputError
from comity.images.limits import FORMATS, MAX_IMAGE_BYTES, MAX_PIXELS, MAX_SIDE, ImageTooLargeError


def decode(data: bytes) -> Image.Image:
    """The first frame, upright and in RGB. Its size is checked from the header alone."""
    if len(data) > MAX_IMAGE_BYTES:
        raise ImageTooLargeError(f"the image is over {MAX_IMAGE_BYTES >> 20} MB: save it smaller")
    too_large = ImageTooLargeError(
        f"the image is over the limit of {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side: "
        "scale it down or cut it up"
    )
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height <= MAX_PIXELS and max(image.size) <= MAX_SIDE:
            return _opaque(ImageOps.exif_transpose(image))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        pass
    except Exception as error:  # Pillow's decoders raise nearly anything on a damaged file.
        raise InputError(
            f"not a whole image in {', '.join(FORMATS)}: save it again as PNG"
        ) from error
    raise too_large


def views(image: Image.Image) -> Iterator[Image.Image]:
    yield image.convert("L")


def to_pgm(view: Image.Image) -> bytes:
    return b"P5 %d %d 255\n" % view.size + view.tobytes()


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Sixteen bits, which `convert` would clip.
        image = image.point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    light = ImageStat.Stat(image.convert("L"), image.getchannel("A")).mean[0] > 127
    ground = Image.new("RGB", image.size, "black" if light else "white")
    ground.paste(image, mask=image)
    return ground
