"""Everything that the package raises on purpose."""


class SufficeError(Exception):
    """The message names the cause and the way out."""


class UnsupportedModel(SufficeError):
    """The model cannot be copied faithfully, so nothing can be proved about it."""


class BadInput(SufficeError, ValueError):
    """A row, table, file or option cannot be used as given."""


class Undecided(SufficeError):
    """An answer that was not proved either way was used as true or false."""
