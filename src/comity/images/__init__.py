"""Reading the words in an image, and scoring them. Only `encoder` looks at the picture itself."""

from comity.images.limits import MAX_IMAGE_BYTES, MAX_PIXELS, SUFFIXES, ImageTooLargeError
from comity.images.reader import ImageReader, ImageResult, load_image
from comity.images.tesseract import Box, OcrError

__all__ = [
    "MAX_IMAGE_BYTES",
    "MAX_PIXELS",
    "SUFFIXES",
    "Box",
    "ImageReader",
    "ImageResult",
    "ImageTooLargeError",
    "OcrError",
    "load_image",
]
