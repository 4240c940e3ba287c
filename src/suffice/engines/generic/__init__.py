"""Every question about a box, answered from an engine's basic check alone."""
