"""Exceptions and warnings."""

import errno
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType

from . import _core


class Error(Exception):
    """The base of Tubula's own exceptions. The message names the cause, and what to do.

    Attributes
    ----------
    option
        The keyword that is at fault, or that would mend it, such as "max_memory". None if there is none.

    Examples
    --------
    >>> try:
    ...     tubula.vesselness(np.zeros((8, 8)), gamma=-1)
    ... except tubula.Error as error:
    ...     print(error.option)
    gamma
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class UsageError(Error, ValueError):
    """An option has a wrong value, or options contradict each other."""


class InputError(Error, ValueError):
    """A file or image cannot be used."""


class ResourceError(Error, RuntimeError):
    """There is not enough memory or disk, or no usable GPU."""


class TubulaWarning(UserWarning):
    """A result deserves a look, or an input was resampled or partly left out."""


def make_error(status: int, message: str, option: str) -> Error:
    """The exception for one of the library's kinds of error, which are the program's exit statuses."""
    return {2: UsageError, 3: InputError, 4: ResourceError}.get(status, Error)(message, option or None)


def complain(message: object) -> None:
    print(f"tubula: error: {message}", file=sys.stderr, flush=True)


def exit_status_of(command: Callable[[], None]) -> int:
    """Runs one of the program's commands that are written in Python, and fails as the others do."""
    try:
        command()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (Error, OSError, MemoryError) as error:
        complain(
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        )
        statuses = {UsageError: 2, InputError: 3, OSError: 3, ResourceError: 4, MemoryError: 4}
        return next((status for kind, status in statuses.items() if isinstance(error, kind)), 1)
    return 0


def warn(messages: Iterable[str]) -> None:
    """Blames the first caller outside this package."""
    for message in messages:
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, TubulaWarning, stacklevel=level)


def existing(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path) or not Path(path).exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    return Path(path)


def refuse_existing(folder: str | os.PathLike[str], names: Iterable[str]) -> None:
    for name in names:
        if (path := Path(folder, name)).exists():
            raise FileExistsError(errno.EEXIST, "Give force=True to replace it, or another folder", str(path))


_core.make_error = make_error
