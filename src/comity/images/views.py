"""Ways to turn a picture into dark letters on a light ground, which is what Tesseract reads."""

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat
from scipy import ndimage

from comity.images.limits import MAX_PIXELS, MAX_SIDE

_LIGHT, _DARK = 200, 70


def is_flat(grey: Image.Image) -> bool:
    """Whether a few shades fill it, as in a screenshot and not in a photograph."""
    shades = np.sort(grey.histogram())
    return bool(shades[-8:].sum() > 0.8 * shades.sum())


def tallest_letter(grey: Image.Image) -> int:
    """In pixels. `contrast` may take the inside of a taller one for its ground."""
    return max(44, grey.width // 18)


def contrast(grey: Image.Image) -> Image.Image:
    """What differs from the shades around it: light and dark letters, without their bubbles."""
    step = tallest_letter(grey) // 11
    small = grey.resize((grey.width // step + 1, grey.height // step + 1), Image.Resampling.NEAREST)
    ground = small.filter(ImageFilter.MedianFilter(11))
    scale = 2 if grey.width < 700 else min(1, 2560 / grey.width)
    grey = _resized(grey, scale, most_pixels=MAX_PIXELS)
    darkest, lightest = (
        ground.filter(extreme(3)).resize(grey.size, Image.Resampling.NEAREST)
        for extreme in (ImageFilter.MinFilter, ImageFilter.MaxFilter)
    )
    ink = ImageChops.lighter(
        ImageChops.subtract(darkest, grey), ImageChops.subtract(grey, lightest)
    )
    return ImageOps.invert(ImageOps.autocontrast(ink))


def outlined(grey: Image.Image) -> Image.Image:
    """Light shapes of one shade with dark all round them: the letters of a meme."""
    shades = np.asarray(_resized(grey, 1, most_pixels=2e6))
    light = shades > _LIGHT
    shapes, count = ndimage.label(light)
    edge = light & ~ndimage.minimum_filter(light, 3)
    rimmed = edge & (ndimage.minimum_filter(shades, 5) < _DARK)
    areas, edges, rims = (
        np.bincount(shapes[m], minlength=count + 1) for m in (light, edge, rimmed)
    )
    letters = (rims >= 0.9 * edges) & (areas >= 8)
    letters[np.concatenate([shapes[0], shapes[-1], shapes[:, 0], shapes[:, -1]])] = False
    if letters.any():
        shade = np.median(shades[letters[shapes]])
        letters &= np.bincount(shapes[shades >= shade - 3], minlength=count + 1) > 0
    return Image.fromarray(np.where(ndimage.maximum_filter(letters[shapes], 3), ~shades, 255))


def plain(grey: Image.Image) -> Image.Image:
    """The picture itself, made small, for letters so large that they pass for a ground."""
    grey = _resized(grey, 1, most_pixels=5e5)
    return ImageOps.invert(grey) if ImageStat.Stat(grey).median[0] < 128 else grey


def to_pgm(view: Image.Image) -> bytes:
    return b"P5 %d %d 255\n" % view.size + view.tobytes()


def _resized(grey: Image.Image, scale: float, most_pixels: float) -> Image.Image:
    scale = min(scale, (most_pixels / grey.width / grey.height) ** 0.5, MAX_SIDE / max(grey.size))
    return grey.resize((max(1, int(grey.width * scale)), max(1, int(grey.height * scale))))
