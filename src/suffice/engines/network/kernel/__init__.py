"""Compiled passes over a network whose inputs are *atoms*: numbers that each move in a range.

Only `bounds.lower_bound` proves anything. It is sound for any multipliers, since it charges each
neuron the library's rounding and our own. The simplex and the attack only suggest multipliers and
points, so no proof rests on a tolerance of theirs.
"""
