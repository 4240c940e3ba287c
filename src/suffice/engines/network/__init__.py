"""The engine for networks of ReLUs."""
