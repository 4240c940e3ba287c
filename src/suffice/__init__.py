"""Proofs about what a model does."""
