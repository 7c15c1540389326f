"""What the option `effort` sets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    max_cells: int  # Of the sample, in which a class counts as `CELLS_FOR_A_CLASS` features.
    steps: float  # A factor on the steps of the latent class members, and on the mixtures' rows.
    learning_rate: float  # Of boosting.
    max_rounds: int

    def max_rows(self, n_features: int, n_classes: int) -> int:
        width = max(n_features, _MIN_WIDTH) + CELLS_FOR_A_CLASS * n_classes
        return max(self.max_cells // width, _MIN_SAMPLE)


CELLS_FOR_A_CLASS = 4
_MIN_SAMPLE = 20_000  # Rows.
_MIN_WIDTH = 32  # A row costs at least as much as so many features do.
EFFORTS = {
    "quick": Effort(4_000_000, 0.3, 0.3, 100),
    "normal": Effort(40_000_000, 1, 0.12, 600),
    "thorough": Effort(200_000_000, 3, 0.04, 3000),
}
