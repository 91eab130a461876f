"""`python -m benchmarks.default_quality`: what `auto` keeps, in features and in accuracy."""

import numpy as np

import netwinnow as nw
from benchmarks.harness import DATA

TRAIN20 = "nsl-kdd/KDDTrain+_20Percent.txt"
CASES = (  # file, target, max_features, seeds
    (TRAIN20, "binary", 6, 5),
    (TRAIN20, "binary", 5, 5),
    ("nsl-kdd/KDDTrain+.txt", "binary", None, 1),
    ("kdd99/kddcup.data_10_percent.gz", "binary", None, 1),
    ("iot/RT_IOT2022.zip", "label", None, 1),
    ("cic/cic_ids2017_multiclass.csv.gz", "label", None, 1),
)

if __name__ == "__main__":
    print(
        "| Data | Classes | Cap | Seeds | Features | Accuracy | All features |\n|---|---|---|---|---|---|---|"
    )
    for file, target, cap, seeds in CASES:
        data = nw.read(DATA / file, target=target)
        runs = [nw.run(data, max_features=cap, seed=seed, family_folds=0) for seed in range(seeds)]
        size, own, full = np.mean(
            [(len(r.features), r.cv.accuracy, r.cv_all_features.accuracy) for r in runs], axis=0
        )
        cells = (
            file.split("/")[1],
            len(data.labels.names),
            cap or "",
            seeds,
            f"{size:g} of {len(data.features)}",
            f"{own:.3%}",
            f"{full:.3%}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)
