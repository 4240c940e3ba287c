"""The user's columns: their values, domains and cells, and rows in and out."""
