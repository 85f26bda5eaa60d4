"""Expected failures."""


class FdidxError(Exception):
    """A failure that the user can mend. The message says how."""
