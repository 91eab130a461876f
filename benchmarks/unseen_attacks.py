"""`python -m benchmarks.unseen_attacks`: NSL-KDD's test files, as the median of five seeds."""

import numpy as np

import netwinnow as nw
from benchmarks.harness import DATA

PROMISING = {"false_alarms": 0.01, "max_features": 10}


def measure(target, options, seed):
    train, test, hard = (
        nw.read(DATA / f"nsl-kdd/{name}.txt", target=target)
        for name in ("KDDTrain+", "KDDTest+", "KDDTest-21")
    )
    result = nw.run(
        train, test=test, seed=seed, folds=2, family_folds=0, **options
    )  # folds do not touch the test
    alerts = result.detector.judge(test.X).alerts
    return {
        "Features": len(result.features),
        "Accuracy": result.test.accuracy,
        "Mean recall": result.test.macro_recall,
        "False alarms": alerts[~test.is_attack].mean(),
        "ROC area": result.test.roc_auc or np.nan,
        "Seen caught": result.test_families.seen_recall,
        "Unseen caught": result.test_families.unseen_recall,
        "KDDTest-21": np.mean(result.detector.predict(hard.X) == hard.y),
    }


if __name__ == "__main__":
    for target in ("binary", "category"):
        for options in ({}, PROMISING):
            runs = [measure(target, options, seed) for seed in range(5)]
            print(
                target,
                options,
                {key: round(float(np.median([run[key] for run in runs])), 4) for key in runs[0]},
            )
