"""Text as a bag of words, by scikit-learn's tokeniser, which is imported only when it is needed."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from bnclass.data.matching import factorize, is_missing
from bnclass.values import as_text


def _documents(column: pd.Series) -> tuple[Any, list[str]]:
    """Each row's position among the distinct texts, the last of which is the empty one."""
    positions, values = factorize(column)
    return positions, [*("" if is_missing(value) else as_text(value) for value in values), ""]


@lru_cache(8)
def _vectoriser(words: tuple[str, ...] | None) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(vocabulary=words, dtype=np.float64)


def vocabulary(column: pd.Series) -> list[str]:
    positions, documents = _documents(column)
    split = _vectoriser(None).build_analyzer()
    return sorted({word for place in np.unique(positions) for word in split(documents[place])})


def word_counts(column: pd.Series, words: tuple[str, ...]) -> Any:
    """A sparse matrix with the axes (row, word). Other words are ignored; a gap has no words."""
    positions, documents = _documents(column)
    return _vectoriser(words).transform(documents)[positions.astype(np.intp)]
