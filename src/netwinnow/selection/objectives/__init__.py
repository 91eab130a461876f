"""Ways to score a subset of features."""
