"""Damaged, oversized and deeply nested files, read in a process whose memory is capped."""
