import numpy as np
import pytest


@pytest.fixture
def categories():
    """Makes columns of categories that copy the class and each other in part, as text and as codes."""

    def make(seed, n_features=10, n_rows=300, n_classes=3):
        rng = np.random.default_rng(seed)
        columns = [rng.integers(0, n_classes, n_rows)]
        for _ in range(n_features):
            parent, noise = columns[rng.integers(len(columns))], rng.integers(0, rng.integers(2, 6), n_rows)
            columns.append(np.where(rng.random(n_rows) < rng.uniform(0.3, 0.9), parent, noise))
        codes = np.column_stack(columns[1:])
        return np.char.add("c", codes.astype(str)), codes, columns[0]

    return make
