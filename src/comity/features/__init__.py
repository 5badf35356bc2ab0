"""Named features of texts. `NamedFeatures` needs the `train` extra, and is imported on demand."""

from typing import TYPE_CHECKING

from comity.errors import needs_extra

if TYPE_CHECKING:
    from comity.features.transformer import NamedFeatures

__all__ = ["NamedFeatures"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    with needs_extra("train", "Finding named features"):
        from comity.features.transformer import NamedFeatures
    return NamedFeatures
