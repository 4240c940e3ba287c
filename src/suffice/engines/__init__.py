"""An engine knows one kind of model, and finds a point in a box or proves that none exists."""
