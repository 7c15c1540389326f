"""What a comparison's report must explain: its models' names, its rows, and its ties."""

from bnclass.errors import counted
from bnclass.evaluation.candidates import CHANCE
from bnclass.evaluation.results import Comparison

_MODELS = {
    "naive-bayes": "naive Bayes, in which the features are independent within each class",
    "tan": "tree-augmented naive Bayes, in which each feature also depends on one other",
    "auto": "AutoBayes, which pools several networks and boosted trees",
    "kdb": "a k-dependence network, in which each feature also depends on a few others",
    "aode": "a mean of networks, in each of which all features also depend on one",
    "latent-naive-bayes": "naive Bayes with hidden subtypes of each class",
    "learned": "a network whose arcs are all learned from the rows",
    "sequence": "SequenceClassifier, which reads each row with the earlier ones",
    "logistic": "logistic regression; a smaller C shrinks its slopes more",
    "logistic-lags": "logistic regression that also sees two earlier rows",
    "svm": "a linear support vector machine",
    "perceptron": "a linear rule that learns from its mistakes",
    "logistic-unit": "one logistic neuron, trained by gradient descent",
    "knn": "a vote among the k most similar training rows",
    "1-nn": "the class of the most similar training row",
    "tree": "a decision tree",
    "forest": "a random forest",
    "boosting": "gradient-boosted trees",
    "boosting-lags": "gradient-boosted trees that also see two earlier rows",
    CHANCE: "always the commonest class, which stands for chance",
}


def models_in_words(result: Comparison) -> dict[str, str]:
    """Describe the models that have standard names."""
    words = _MODELS
    if result.test.threshold is not None or result.test.costs is not None:
        words = words | {
            CHANCE: "one decision for all rows, by the same rule; it stands for chance"
        }
    return {name: words[name] for name in result.entries if name in words}


def rows_in_words(result: Comparison) -> str:
    goal = " Each decides, and so has its accuracies, at its own threshold for the goal."
    return (
        f"To score the winner fairly, {counted(result.test.n_rows, 'test row')} were set "
        "aside. The others are the development rows. Each model was fitted to some of those, and "
        f"scored on the rest.{'' if result.goal is None else goal}"
    )


def ties_in_words(result: Comparison) -> str:
    """Explain a model that is not tied with the winner, though one below it is."""
    tied = result.leaderboard.tied
    last = tied[tied].index[-1] if tied.any() else result.winner
    above = tied.iloc[: tied.index.get_loc(last)]
    if above.all():
        return ""
    return (
        f"Here {above.idxmin()} ranks above {last}, and yet only {last} is tied. The test asks how "
        "steadily a model trails the winner, row by row and fold by fold. A small, steady gap "
        "shows more clearly than a larger one that comes and goes."
    )
