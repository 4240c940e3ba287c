"""ReLU networks over bits, in exact arithmetic."""
