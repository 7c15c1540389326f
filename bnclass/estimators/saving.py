"""`save` and `load`: a fitted classifier in a model file."""

from bnclass.disk.files import PathLike
from bnclass.errors import BnclassError, FormatError
from bnclass.estimators.catalogue import BY_CLASS_NAME
from bnclass.estimators.fitted import FittedClassifier
from bnclass.estimators.sequences.classifier import SequenceClassifier
from bnclass.model.sequences.model import SequenceModel
from bnclass.model.storage.archive import damaged, read_model, write_model
from bnclass.model.storage.manifest import Saved


def save(classifier: FittedClassifier, path: PathLike) -> None:
    """Write a fitted classifier to a model file. The file appears whole or not at all.

    Parameters
    ----------
    classifier : a fitted classifier of bnclass
        Its labels must be text, numbers, booleans or the intervals of `pandas.cut`.
    path : str or Path
        The file, by convention with the extension `.bnc`.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
    >>> y = ["flu", "flu", "well", "well"]
    >>> model = bnclass.NaiveBayes().fit(X, y)
    >>> bnclass.save(model, "flu.bnc")
    >>> bnclass.load("flu.bnc").predict(X[:1]).tolist()
    ['flu']
    """
    name = type(classifier).__name__
    if BY_CLASS_NAME.get(name) is not type(classifier):
        raise BnclassError(f"expected a classifier of bnclass, got {name}")
    if not hasattr(classifier, "classes_"):
        raise BnclassError("the classifier is not fitted; call fit before save")
    write_model(Saved(name, classifier.get_params(deep=False), classifier.model_), path)


def load(path: PathLike) -> FittedClassifier:
    """Read a classifier that `save` wrote, in this release or an earlier one. No code is run.

    Parameters
    ----------
    path : str or Path
        The model file. A damaged one, or one of a newer format, raises FormatError.

    Returns
    -------
    a classifier of bnclass
        Of the class that was saved, with the same parameters and the same answers.

    Examples
    --------
    >>> import bnclass, pandas as pd
    >>> X = pd.DataFrame({"fever": ["y", "y", "n", "n"], "cough": ["y", "n", "n", None]})
    >>> y = ["flu", "flu", "well", "well"]
    >>> model = bnclass.NaiveBayes().fit(X, y)
    >>> bnclass.save(model, "flu.bnc")
    >>> bnclass.load("flu.bnc").predict(X[:1]).tolist()
    ['flu']
    """
    name, parameters, model = read_model(path)
    if name not in BY_CLASS_NAME:
        raise FormatError(f"{path}: this release has no classifier {name!r}; upgrade bnclass")
    try:
        classifier = BY_CLASS_NAME[name](**parameters)
        if isinstance(classifier, SequenceClassifier) != isinstance(model, SequenceModel):
            raise ValueError(f"it is no model for {name}")
        classifier.model_ = model
    except (ValueError, TypeError) as error:
        raise damaged(path, str(error)) from None
    return classifier
