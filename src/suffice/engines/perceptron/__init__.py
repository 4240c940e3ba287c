"""Weighted sums of bits, in exact arithmetic."""
