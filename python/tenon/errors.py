"""One exception for each of tenon's error codes."""


class Error(Exception):
    """The base of them all."""


class InvalidArgument(Error, ValueError):
    """A shape, axis, index, dtype or value that the call cannot take."""


class Unsupported(Error, NotImplementedError):
    """A valid request that tenon cannot carry out."""


class CopyForbidden(Error):
    """The work needs a fallback copy, and the options or a guard allow none."""


class InvalidFile(Error, ValueError):
    """A model or tensor file that breaks the rules of its format."""


class IoError(Error, OSError):
    """A file cannot be opened, read or written."""


class OutOfMemory(Error, MemoryError):
    """The machine has no room."""


class LimitExceeded(Error):
    """Input past one of the limits."""


class Cancelled(Error):
    """A run was told to terminate, or its time is up."""
