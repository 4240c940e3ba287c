"""Circuits of torch modules, by running them with some activations replaced."""
