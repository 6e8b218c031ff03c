"""Work off the UI thread."""

import threading
import traceback
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from qtpy.QtCore import QTimer

import tubula
from tubula.view._controls import Status

Progress = Callable[[str, float], None]
T = TypeVar("T")


class _Cancelled(Exception):
    pass


def explain(error: Exception) -> str:
    """What is neither the input's fault nor the machine's is a bug, and is logged too."""
    if isinstance(error, MemoryError):
        return "not enough memory; draw a smaller box"
    if isinstance(error, tubula.Error | OSError):
        return str(error)
    traceback.print_exception(error)
    return f"{type(error).__name__}: {error}"


class _Job(Generic[T]):
    """Its thread touches nothing of Qt's, so the window may go while it runs."""

    def __init__(self, work: Callable[[Progress], T], show: Callable[[T], None]) -> None:
        self._work = work
        self._show = show
        self._outcome: list[T | Exception] = []
        self.cancelled = False
        self.progress = ("", 0.0)
        # Not a daemon: the interpreter must outlive the library's threads, and a file being saved.
        self.thread = threading.Thread(target=self._run, name="tubula.view")

    def _report(self, stage: str, fraction: float) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise _Cancelled
        self.progress = (stage, fraction)

    def _run(self) -> None:
        try:
            self._outcome.append(self._work(self._report))
        except Exception as error:
            self._outcome.append(error)

    def deliver(self) -> None:
        outcome = self._outcome.pop()
        if isinstance(outcome, Exception):
            raise outcome
        self._show(outcome)


class Runner:
    """Runs one job at a time, so results come in the order asked. Of the jobs that wait, the newest stays."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._running: _Job[Any] | None = None
        self._waiting: _Job[Any] | None = None
        self._timer = QTimer(status.widget)
        self._timer.setInterval(10)
        self._timer.timeout.connect(self._poll)

    @property
    def wanted(self) -> bool:
        """Whether a result is still to be shown."""
        return self._waiting is not None or (self._running is not None and not self._running.cancelled)

    def start(
        self, work: Callable[[Progress], T], show: Callable[[T], None], *, overtake: bool = True
    ) -> None:
        """Calls `work` on a thread, then `show` on this one.

        Without `overtake` a running job is still shown, so that the picture follows a slider being dragged.
        """
        if overtake:
            self.cancel()
        self._waiting = _Job(work, show)
        self._status.show_progress("", 0)
        if self._running is None:
            self._advance()

    def cancel(self) -> None:
        """Nothing that was started so far will be shown. Safe when the widgets are gone."""
        self._waiting = None
        if self._running is not None:
            self._running.cancelled = True

    def _advance(self) -> None:
        self._running, self._waiting = self._waiting, None
        if self._running is None:
            self._timer.stop()
            self._status.hide_progress()
        else:
            self._running.thread.start()
            self._timer.start()

    def _poll(self) -> None:
        job = self._running
        if job is None:
            return
        if job.thread.is_alive():
            self._status.show_progress(*job.progress)
            return
        self._advance()
        if not job.cancelled:
            try:
                job.deliver()
            except Exception as error:
                self._status.fail(explain(error))
