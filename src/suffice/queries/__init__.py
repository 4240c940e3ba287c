"""One file for each family of questions: from a row and options to an answer."""
