"""Preprocessing, followed from each of the user's columns to the estimator's inputs."""

from suffice.readers.pipelines.pipeline import read_pipeline
from suffice.readers.pipelines.wiring import unify

__all__ = ["read_pipeline", "unify"]
