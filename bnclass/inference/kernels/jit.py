"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import CPUDispatcher

from bnclass.progress import notice

Kernel = Callable[..., Any]

# `_nrt=False` turns off reference counting, whose atomic operations would cost more than the
# arithmetic on small tables. In return, callers allocate every array.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ROUTINE_OPTIONS = _OPTIONS | {"nopython": True, "no_cpython_wrapper": True}

# numba notices an edit to a kernel's own file, but not to the files of the functions that it calls.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


class _Routine(CPUDispatcher):
    """Compiles once for each type; numba would compile again for each constant argument."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        notice("Compiling the kernels. This takes about 20 seconds, once.")
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)


def kernel(function: Kernel) -> Kernel:
    """Compile a function that Python calls, and cache it on disk if anywhere is writable."""
    function.__qualname__ += f"_{_SOURCES}"  # The cache file is named after it.
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


def routine(function: Kernel) -> Kernel:
    """Compile a function that only kernels call."""
    return _Routine(function, targetoptions=_ROUTINE_OPTIONS)


def inlined(function: Kernel) -> Kernel:
    """Compile a routine into its callers, where passing arguments would cost more than it does."""
    return _Routine(function, targetoptions=_ROUTINE_OPTIONS | {"forceinline": True})
