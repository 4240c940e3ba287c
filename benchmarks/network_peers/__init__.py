"""Other ways to find a network's reason, each around its own check."""
