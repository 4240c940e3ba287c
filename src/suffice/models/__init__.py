"""Models as plain arrays, free of the library that fitted them."""
