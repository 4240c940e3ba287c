"""Sums of whole numbers, one from each of several lists: which can be reached, and how often."""
