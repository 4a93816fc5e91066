"""The errors that polars_roc raises."""


class InputError(ValueError):
    """The data or an option is unusable. The message names the cause and the fix."""


class SpillError(OSError):
    """Temporary data could not be written to, or read from, the spill folder."""
