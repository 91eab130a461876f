"""`python -m benchmarks.accuracy [CLASSIFIER...]` prints each classifier's accuracy beside Weka's."""

import json
import sys

import numpy as np

import netwinnow as nw
from benchmarks.harness import DATA
from netwinnow.classifiers.registry import CLASSIFIERS, make_classifier
from netwinnow.scoring.folds import stratified_folds

TRAIN20 = "KDDTrain+_20Percent"
SMALL_FILES = ("hypothyroid", "iris", "labor", "vote")


def cross_validated(spec: str, data: nw.Dataset) -> float:
    """Stratified 10-fold accuracy."""
    folds, correct = stratified_folds(data.labels.codes, 10, seed=1), 0
    for fold in range(10):
        training, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        fitted = make_classifier(spec).fit(data.table.take(training), data.labels.take(training))
        correct += np.sum(fitted.predict(data.table.take(held_out)) == data.y[held_out])
    return correct / len(data)


def main(names: list[str]) -> None:
    train, test = (nw.read(DATA / f"nsl-kdd/{file}.txt") for file in (TRAIN20, "KDDTest+"))
    small = [nw.read(DATA / f"arff/{file}.arff", target="label") for file in SMALL_FILES]
    wekas, *small_wekas = (
        json.loads((DATA.parent / f"reference/{file}.json").read_text())["classifiers"]
        for file in (TRAIN20, *SMALL_FILES)
    )
    print("| Classifier | 10 folds | Weka | KDDTest+ rows | Weka | Small files | Weka |\n" + "|---" * 7 + "|")
    for name in names:
        correct = np.sum(make_classifier(name).fit(train.X, train.y).predict(test.X) == test.y)
        on_small = np.mean([cross_validated(name, data) for data in small])
        ours, theirs = (
            (f"{cross_validated(name, train):.2%}", f"{correct:,}", f"{on_small:.1%}"),
            ("", "", ""),
        )
        if name in wekas:
            on_small = np.mean([weka[name]["cv10_accuracy"] for weka in small_wekas])
            weka = wekas[name]
            theirs = f"{weka['cv10_accuracy']:.2%}", f"{weka['kddtest_plus_correct']:,}", f"{on_small:.1%}"
        cells = [cell for pair in zip(ours, theirs, strict=True) for cell in pair]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(CLASSIFIERS))
