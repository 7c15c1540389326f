"""The memory that exact inference may take, and its refusal to take more."""

DEFAULT_MEMORY_LIMIT = 2 * 10**9
BYTES_PER_ENTRY = 16  # Of a factor in one row's plan: a value and its flow.


def size_text(n_bytes: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if n_bytes < 1000:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:.3g} TB"
