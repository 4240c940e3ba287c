"""The engine for sums of trees."""
