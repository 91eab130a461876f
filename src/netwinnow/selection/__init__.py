"""Feature selection: searches propose subsets, objectives score them, the evaluator keeps the books."""
