"""The learners as scikit-learn estimators. The commands never import this package."""
