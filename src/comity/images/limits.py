"""Which images are read."""

from comity.errors import InputError

MAX_IMAGE_BYTES = 20 << 20
MAX_PIXELS = 25_000_000
MAX_SIDE = 32_000  # Tesseract keeps coordinates in 16 bits.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")


class ImageTooLargeError(InputError):
    """An image has too many bytes or pixels."""
