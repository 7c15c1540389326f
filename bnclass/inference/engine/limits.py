"""The memory that exact inference may take."""

DEFAULT_MEMORY_LIMIT = 2 * 10**9
BYTES_PER_ENTRY = 16  # In a row's plan, each entry of a factor holds a value and its flow.


def size_text(n_bytes: float) -> str:
    """Return a number of bytes as text, such as "2 GB"."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if n_bytes < 1000:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:.3g} TB"
