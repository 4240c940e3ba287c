"""Bounds on the chance that no sum of trees falls below its limit, by splitting boxes.

Variables are independent. Each takes one of its *slots*; slot `e` lies between *edges* `e` and
`e + 1`, and a box is a range of slots for each variable. A leaf *needs* some variables to lie in
some runs of slots.

Integers alone settle a box. Floats give the bounds on an open one, each widened by its rounding.
"""
