"""One page about a model and a table of rows, for a reviewer to read offline."""

TOTAL_TIME = 300.0  # seconds
MOST_ROWS = 50_000
MOST_COLUMNS = 10_000
