"""Faithful copies of fitted models and saved files."""
