"""Compile Numba kernels that release the GIL, and say so when a machine must wait for it."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_INLINE: dict[str, Any] = {
    "_nrt": False,
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


class _Notice(event.Listener):
    message = "Comity is compiling its kernels for this machine. Later runs start at once."

    def on_start(self, started: event.Event) -> None:
        if self.message and started.data["dispatcher"].py_func.__module__.startswith("comity."):
            print(self.message, file=sys.stderr)
            self.message = ""

    def on_end(self, ended: event.Event) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)


def kernel(function: Function) -> Function:
    """Numba keys its cache on a kernel's own file, so a kernel calls only its neighbours."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the package nor the home folder is writable.
        _notice.message = _notice.message and (
            "Comity is compiling its kernels. To keep them between runs, "
            "set NUMBA_CACHE_DIR to a writable folder."
        )
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A step of a kernel. It allocates nothing, and so spends no time counting references."""
    return cast(Function, numba.njit(**_OPTIONS, **_INLINE)(function))
