"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher

from bnclass.progress import notice

Kernel = Callable[..., Any]

# `_nrt=False` turns off reference counting, whose atomic operations would cost more than the
# arithmetic on small tables. In return, callers allocate every array.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ROUTINE_OPTIONS = _OPTIONS | {"nopython": True, "no_cpython_wrapper": True}
_CACHE_ERRORS = (OSError, EOFError, UnpicklingError)

# numba notices an edit to a kernel's own file, but not to the files of the functions that it calls.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


class _Routine(CPUDispatcher):
    """Compiles once for each type; numba would compile again for each constant argument."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        notice("Compiling the kernels. This takes 15 to 40 seconds, once.")
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)


class _OptionalCache(FunctionCache):
    """A cache that may fail, as on a full disk or with a truncated file. It only saves time."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(*_CACHE_ERRORS):
            # `load_overload` would first import all of numba's compiler, which takes half a second.
            return self._load_overload(sig, target_context)
        with suppress(OSError):
            self.flush()  # Or else a damaged index would fail every later run too.

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(*_CACHE_ERRORS):
            super().save_overload(sig, data)


def kernel(function: Kernel) -> Kernel:
    """Compile a function that Python calls, and cache it on disk if anywhere is writable."""
    function.__qualname__ += f"_{_SOURCES}"  # The cache file is named after it.
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _OptionalCache(function)  # As `cache=True` sets numba's own.
    return compiled


def bound(compiled: Any, *arguments: Any) -> Callable[[], Any]:
    """Return a kernel's call with these arguments, whose types numba then finds only once."""
    return partial(compiled.compile(tuple(map(numba.typeof, arguments))), *arguments)


def routine(function: Kernel) -> Kernel:
    """Compile a function that only kernels call."""
    return _Routine(function, targetoptions=_ROUTINE_OPTIONS)


def inlined(function: Kernel) -> Kernel:
    """Compile a routine into its callers, where passing arguments would cost more than it does."""
    return _Routine(function, targetoptions=_ROUTINE_OPTIONS | {"forceinline": True})
