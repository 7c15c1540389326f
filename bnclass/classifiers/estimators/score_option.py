"""Let an estimator take an option named `score`, which scikit-learn also needs as a method."""

from typing import Any, TypeVar

from sklearn.base import BaseEstimator

from bnclass.classifiers.estimators.base import NetworkClassifier

C = TypeVar("C", bound=type)


class _ScoreOption:
    """Setting it stores the option. Getting it gives the method."""

    def __set__(self, estimator: Any, value: Any) -> None:
        estimator.__dict__["score"] = value

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        return NetworkClassifier.score.__get__(estimator, owner)


def _get_params(self: Any, deep: bool = True) -> dict[str, Any]:
    return BaseEstimator.get_params(self, deep) | {"score": self.__dict__["score"]}


def with_score_option(cls: C) -> C:
    """Apply it after `dataclass`. The option is then read with `get_params`."""
    for name, member in (("score", _ScoreOption()), ("get_params", _get_params)):
        setattr(cls, name, member)
    return cls
