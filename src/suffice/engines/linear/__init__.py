"""Proofs about weighted sums, mostly in closed form."""
