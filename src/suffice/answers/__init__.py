"""What the queries return: the result, how much of it was proved, and both in words."""
