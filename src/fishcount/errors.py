"""Errors that a user can act on. Each message names the file or setting and the cause."""


class FishcountError(Exception):
    """A wrong call or bad input. The command prints the message as one line, with no traceback."""


class VideoError(FishcountError):
    """A video cannot be read. In a batch it fails that video and no other."""


class DamagedError(FishcountError):
    """One of fishcount's own files cannot be read."""


class FormatError(FishcountError):
    """A label file or table is malformed, ambiguous or too large."""


class InUseError(FishcountError):
    """Windows will not replace a file that another program has open."""
