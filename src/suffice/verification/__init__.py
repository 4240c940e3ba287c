"""Checking a record against a model: witnesses are replayed, and each claim is proved again.

To add a kind of claim, give its answer a `question` and a `_claim`, and list it in `kinds.py`.
"""
