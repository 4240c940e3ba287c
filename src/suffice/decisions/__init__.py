"""What counts as the model's decision: a class, a band, or a number within a tolerance."""
