"""Shares of completions on sums of trees: exact, or between certain bounds."""
