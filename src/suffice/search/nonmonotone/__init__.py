"""Searches for sets with a property that a superset may lose, as the properties of circuits may.

No single deletion proves a set minimal here, and no failing set says anything of its subsets.
"""
