"""Run a job on the rows of a table through joblib, whichever of its back ends is active."""
