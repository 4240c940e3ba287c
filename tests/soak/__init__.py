"""Random queries on every engine against exhaustive search: more than the tests have time for."""
