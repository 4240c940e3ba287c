"""`--output`: a table of any length, answered into a journal, from which the files are written."""
