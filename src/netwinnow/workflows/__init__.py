"""Whole jobs, each ending in a frozen result."""
