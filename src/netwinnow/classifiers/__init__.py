"""scikit-learn classifiers that take text columns, gaps and infinities."""
