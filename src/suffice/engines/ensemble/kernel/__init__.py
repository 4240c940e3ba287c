"""Branch and bound for a point of a box at which sums of trees fall below their limits.

A *variable* takes one of its *slots*. Trees see it through ordered *axes*, on each of which a
slot has a *level*. Cut `c` lies between levels `c` and `c + 1`; side `2c` is "at or below it" and
side `2c + 1` is "above it". A box is a range of levels on each axis.

Leaves are bits, sorted by value inside each tree, and narrowing the box clears bits. A leaf
*needs* the tightest sides on its path. Values are integers, rounded down, so every bound is exact.

Only two things decide a search: a point that was evaluated, and a box whose bound reaches the
limit. All else is a heuristic. State lives in arrays that the caller owns, so it can stop anywhere.
"""
