"""Exceptions and warnings, and the library's messages in Python's terms."""

import errno
import os
import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

from . import _core


class Error(Exception):
    """The base of Tubula's own exceptions. The message names the cause, and what to do."""


class UsageError(Error, ValueError):
    """An option has a wrong value, or options contradict each other."""


class InputError(Error, ValueError):
    """A file or image cannot be used."""


class ResourceError(Error, RuntimeError):
    """There is not enough memory or disk, or no usable GPU."""


class TubulaWarning(UserWarning):
    """A result deserves a look, or an input was resampled or partly left out."""


_FLAG = re.compile(r"(?<![^\s(])(?:--(?!help)([a-z][a-z-]*)|-([kr])\b)")
_CHOICE = re.compile(r"--(device|method|preset|rule) ([a-z][a-z-]*)")
_SWITCH = re.compile(r"--(classic|dark|denoise|force)\b")


def in_python_terms(message: str) -> str:
    """The library words its advice for the command line."""
    message = message.replace("--band LO,HI", "band=(low, high)").replace("--within MASK", "within")
    message = _CHOICE.sub(r'\1="\2"', message)
    message = _SWITCH.sub(r"\1=True", message)
    return _FLAG.sub(lambda match: (match[1] or match[2]).replace("-", "_"), message)


def make_error(status: int, message: str) -> Error:
    """The exception for one of the program's exit statuses."""
    return {2: UsageError, 3: InputError, 4: ResourceError}.get(status, Error)(in_python_terms(message))


def warn(messages: Iterable[str]) -> None:
    """Blames the first caller outside this package."""
    for message in messages:
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(in_python_terms(message), TubulaWarning, stacklevel=level)


def existing(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path) or not Path(path).exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    return Path(path)


_core.make_error = make_error
