"""The memory that exact inference may take, and its refusal to take more."""

from collections.abc import Sequence

from bnclass.errors import IntractableError, counted, listing

DEFAULT_MEMORY_LIMIT = 2 * 10**9
BYTES_PER_ENTRY = 16  # Of a factor in one row's plan: a value and its flow.


def size_text(n_bytes: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if n_bytes < 1000:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:.3g} TB"


def refusal(names: Sequence[str], n_bytes: float, limit: float) -> IntractableError:
    return IntractableError(
        f"exact inference needs at least {size_text(n_bytes)} of memory, and the limit is "
        f"{size_text(limit)}. It needs a table over {counted(len(names), 'unobserved node')}: "
        f"{listing(names, 12)}. Observe some of them, remove arcs or states among them, raise "
        'memory_limit (--memory-limit), or ask for an approximate posterior with method="sampling" '
        "(--method sampling)"
    )
