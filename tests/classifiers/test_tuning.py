import numpy as np

import netwinnow as nw


def test_the_best_trial_is_the_forest_that_is_kept(flows):
    tuned = nw.TunedForest("10+20", max_features="1+sqrt", max_depth="1+none").fit(flows.X, flows.family)
    assert len(tuned.model_.trials) == 8
    assert tuned.best_params_["max_depth"] is None
    assert "no depth limit, the best of 8 settings" in tuned.describe()
    plain = nw.RandomForest(**tuned.best_params_).fit(flows.X, flows.family)
    assert np.array_equal(tuned.predict_proba(flows.X), plain.predict_proba(flows.X))


def test_copies_of_rows_do_not_favour_deep_trees():
    rng = np.random.default_rng(0)
    X = rng.random((500, 2))
    y = (X[:, 0] > 0.5) ^ (rng.random(500) < 0.25)
    tuned = nw.TunedForest(30, max_features=None, max_depth=(None, 1)).fit(X.repeat(8, axis=0), y.repeat(8))
    assert tuned.best_params_["max_depth"] == 1
    assert max(trial.score for trial in tuned.model_.trials) < 0.8
