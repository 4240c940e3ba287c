"""Plots and notebook views of plain values. Nothing here knows of answers."""
