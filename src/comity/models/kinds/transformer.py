from comity.models.kinds.neural import load

__all__ = ["load"]
