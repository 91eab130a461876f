"""Each command's job as a notebook would do it, with pandas and scikit-learn.

`python -m benchmarks.peer_jobs JOB FILE` runs one as a command. Each imports only what it needs.
"""

import sys
from functools import partial
from pkgutil import resolve_name

import pandas as pd

JOBS = 2


def read(path):
    frame = pd.read_csv(path, engine="pyarrow")
    y = frame.pop("label").astype("category").cat.codes.to_numpy()
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].astype("category").cat.codes
    return frame.to_numpy("float32"), y


def _forest():
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_jobs=JOBS, random_state=0)


def _make(name, scaler=None, **parameters):
    model = resolve_name(f"sklearn.{name}")(**parameters)
    if scaler is None:
        return model
    from sklearn import pipeline, preprocessing

    return pipeline.make_pipeline(getattr(preprocessing, scaler)(), model)


_tree = partial(_make, "tree:DecisionTreeClassifier", criterion="entropy", random_state=0)
_NETWORK = {"solver": "sgd", "batch_size": 64, "learning_rate_init": 0.01, "max_iter": 10, "random_state": 0}
_GRID = {"n_estimators": [50, 100, 200], "max_features": ["sqrt", 0.3, 0.5], "max_depth": [10, 20, None]}
CLASSIFIERS = {
    "forest": _forest,
    "c45": _tree,
    "reptree": _tree,
    "naive-bayes": partial(_make, "naive_bayes:GaussianNB"),
    "knn": partial(_make, "neighbors:KNeighborsClassifier", "MinMaxScaler", n_neighbors=1, n_jobs=JOBS),
    "dnn": partial(
        _make, "neural_network:MLPClassifier", "StandardScaler", hidden_layer_sizes=(500,) * 3, **_NETWORK
    ),
    "svm": partial(_make, "svm:SVC", "StandardScaler", C=10),
    "tuned-forest": lambda: _make(
        "model_selection:GridSearchCV", estimator=_forest(), param_grid=_GRID, cv=2
    ),
}


def _folds():
    from sklearn.model_selection import StratifiedKFold

    return StratifiedKFold(5, shuffle=True, random_state=0)


def _glance(frame):
    return frame["label"].value_counts(), frame.isna().sum(), frame.nunique(), frame.duplicated().sum()


def glance(path):
    """The usual first look, which finds no leak, equal column or conflicting row."""
    return _glance(pd.read_csv(path, engine="pyarrow"))


def inspect(path):
    """A glance, and the audit's other checks. A column is judged alone on a sample, by its commonest class."""
    frame = pd.read_csv(path, engine="pyarrow")
    features, sample = frame.drop(columns="label"), frame.sample(min(len(frame), 10_000), random_state=0)
    y = sample.pop("label").astype("category")

    def hits(column):
        bins = column if column.nunique() <= 512 else pd.qcut(column, 512, labels=False, duplicates="drop")
        return y.groupby([bins, y], observed=True).size().groupby(level=0).max().sum()

    return (
        _glance(frame),
        features.isin([float("inf"), float("-inf")]).sum(),
        features.apply(lambda column: pd.util.hash_pandas_object(column).sum()).duplicated(),
        frame["label"].groupby(pd.util.hash_pandas_object(features, index=False)).nunique().gt(1).sum(),
        sample.apply(hits),
    )


def rank(path):
    from sklearn.feature_selection import mutual_info_classif

    return mutual_info_classif(*read(path), n_jobs=JOBS, random_state=0)


def select(path):
    """The cheapest usual way: one forest's importances. It searches nothing, and tries no other size."""
    from sklearn.feature_selection import SelectFromModel

    return SelectFromModel(_forest()).fit(*read(path)).get_support()


def run(path):
    """Selection inside each fold, the all-features baseline, and a saved model."""
    import joblib
    from sklearn.feature_selection import SelectFromModel
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline

    X, y = read(path)
    model = make_pipeline(SelectFromModel(_forest()), _forest())
    scores = [cross_val_score(estimator, X, y, cv=_folds()).mean() for estimator in (model, _forest())]
    joblib.dump(model.fit(X, y), f"{path}.joblib")
    return scores


def compare(path):
    from sklearn.feature_selection import SelectKBest
    from sklearn.model_selection import cross_val_score
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.tree import DecisionTreeClassifier

    X, y = read(path)
    return [
        cross_val_score(make_pipeline(SelectKBest(k=k), classifier), X, y, cv=_folds(), n_jobs=JOBS).mean()
        for k in (10, "all")
        for classifier in (GaussianNB(), DecisionTreeClassifier(criterion="entropy"))
    ]


def validate(path, classifier):
    from sklearn.model_selection import cross_val_score

    return cross_val_score(CLASSIFIERS[classifier](), *read(path), cv=2)


def detect(path):
    import joblib

    return joblib.load(f"{path}.joblib").predict_proba(read(path)[0])


def calibrate(path):
    import joblib
    import numpy as np

    model = joblib.load(f"{path}.joblib")
    threshold = np.quantile(1 - model.predict_proba(read(f"{path}.benign.csv")[0])[:, -1], 0.99)
    joblib.dump((model, threshold), f"{path}.calibrated.joblib")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
