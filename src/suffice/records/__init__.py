"""Records: an answer as versioned JSON, with all that someone else needs to check it again.

    answer.record(label=None)  the record as a plain dict; `label` is any id of the row
    answer.save(path)          the same, written atomically as a file of one record
    writing.line(record)       one line of a file that holds a record a line

With `proof=True`, the first two add a tree of splits that `checker` verifies. That needs the model,
so for an answer from another process use `proving.add_proof(record, source, limits)`.

An answer needs only its `question`, which is one object for a whole batch, and its row's `numbers`.
Both survive a pickle, which leaves the model behind. The records of a batch share the dicts of
their model, settings and domain, so copy one before editing it.

This package lies below `answers/`, and `verification/` above the `Explainer`. This file imports
nothing, so that the checker loads alone. docs/records.md describes the format.
"""

FORMAT = "suffice record"
VERSION = 1
LARGEST_RECORD = 32 * 2**20  # bytes
DEEPEST_NESTING = 16
