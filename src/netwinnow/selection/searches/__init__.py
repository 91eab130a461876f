"""Ways to propose subsets of features."""
