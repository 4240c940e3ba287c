"""Free binary decision diagrams: passes over the nodes, and walks over pairs of them."""
