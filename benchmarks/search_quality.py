"""`python -m benchmarks.search_quality`: how near the searches come to the proved optimum of CFS."""

import numpy as np

import netwinnow as nw
from benchmarks.bench_filters import wide_table
from benchmarks.harness import DATA

SEARCHES = ("ga", "pso", "geometric-pso", "bees", "membrane-bees")
PAPERS = ("ga[preset=paper]", "pso[preset=paper]", "geometric-pso[preset=paper]")
SEEDS = range(10)


def runs(search, X, y, objective="cfs", seeds=SEEDS, **options):
    options |= {"locally_predictive": False}
    return [nw.SubsetSelector(search, objective, random_state=seed, **options).fit(X, y) for seed in seeds]


def against_the_optimum(name, X, y, searches):
    best = nw.SubsetSelector("exact").fit(X, y)
    print(
        f"\n{name}: {len(best.features_)} features, merit {best.score_:.6f}, proved: {best.proved_optimal_}\n"
    )
    print(
        "| Search | Seeds within 0.5% | Mean shortfall | Subsets | Random search's shortfall | Seeds that beat it |"
    )
    print("|---|---|---|---|---|---|")
    for search in searches:
        own = runs(search, X, y)
        rivals = [
            runs("random[subsets=100000]", X, y, seeds=[seed], max_evaluations=one.n_evaluations_)[0]
            for seed, one in zip(SEEDS, own, strict=True)
        ]
        short, rival = (1 - np.array([one.score_ for one in side]) / best.score_ for side in (own, rivals))
        subsets = np.mean([one.n_evaluations_ for one in own])
        cells = f"{(short <= 0.005).sum()} | {short.mean():.2%} | {subsets:,.0f} | {rival.mean():.2%}"
        print(f"| `{search}` | {cells} | {(short < rival).sum()} |", flush=True)


def membranes_against_one_colony(name, X, y, objective, budgets):
    """Neither may stop before the largest budget. The smaller ones are read from the histories."""
    endless = ("bees[iterations=9999,patience=none]", "membrane-bees[outer_rounds=9999,patience=none]")
    histories = [
        [one.history_ for one in runs(s, X, y, objective, max_evaluations=budgets[-1])] for s in endless
    ]
    for budget in budgets:
        plain, membranes = (
            np.array([max(score for count, score in history if count <= budget) for history in side])
            for side in histories
        )
        wins = f"{(plain > membranes).sum()} : {(plain < membranes).sum()}"
        print(
            f"| {name} | `{objective}` | {budget:,} | {plain.mean():.5f} | {membranes.mean():.5f} | {wins} |"
        )


if __name__ == "__main__":
    train20 = nw.read(DATA / "nsl-kdd/KDDTrain+_20Percent.txt")
    cic = nw.read(DATA / "cic/cic_ids2017_multiclass.csv.gz", target="label")
    against_the_optimum("KDDTrain+_20Percent", train20.X, train20.y, SEARCHES + PAPERS)
    against_the_optimum("CIC-IDS2017 sample", cic.X, cic.y, SEARCHES)
    against_the_optimum("250 synthetic features", *wide_table(), SEARCHES)
    print(
        "\n| Data | Objective | Subsets | `bees` | `membrane-bees` | Seeds won |\n|---|---|---|---|---|---|"
    )
    membranes_against_one_colony("KDDTrain+_20Percent", train20.X, train20.y, "cfs", (300, 1000, 3000))
    membranes_against_one_colony("CIC-IDS2017 sample", cic.X, cic.y, "cfs", (300, 1000, 3000))
    membranes_against_one_colony("KDDTrain+_20Percent", train20.X, train20.y, "tree", (200, 400))
