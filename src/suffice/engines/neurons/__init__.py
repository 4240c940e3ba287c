"""Circuits of the neurons of a ReLU network."""
