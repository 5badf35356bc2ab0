"""Which images are read."""

from comity.errors import InputError

MAX_IMAGE_BYTES = 20 << 20
MAX_PIXELS = 25_000_000
MAX_SIDE = 32_000  # Tesseract keeps coordinates in 16 bits.
MAX_FRAMES, MAX_PIXELS_IN_ALL, FRAMES_READ = 1000, 250_000_000, 12
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")


class ImageTooLargeError(InputError):
    """An image has too many bytes, pixels or frames."""
