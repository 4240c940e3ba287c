"""From a kind of circuit and options to an answer."""
