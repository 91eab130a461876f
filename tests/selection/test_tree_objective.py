import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from netwinnow.scoring.metrics import Metric
from netwinnow.selection.objectives.tree import TreeObjective


@pytest.mark.parametrize("columns", [[4], [2, 4, 22], [0, 3, 5, 23, 28, 32, 35, 39]])
def test_scores_agree_with_scikit_learns_tree(train20, columns):
    table = train20.table.learn_categories()
    X = np.column_stack([table.values(column) for column in columns])
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    theirs = cross_val_score(
        DecisionTreeClassifier(criterion="entropy", random_state=0), X, train20.y, cv=folds
    )
    ours = TreeObjective(table, train20.labels, Metric("accuracy")).score(np.array(columns))
    assert ours == pytest.approx(theirs.mean(), abs=0.004)  # src_bytes alone loses a little to binning
