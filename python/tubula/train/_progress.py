"""Training's progress on standard error."""

import sys

from ._fitting import Progress


class ProgressLine:
    """One line that is rewritten on a terminal, and a line for each tenth elsewhere."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._shown = -1

    def __call__(self, progress: Progress) -> None:
        mark = int(progress.fraction * (100 if self._is_terminal else 10))
        if mark == self._shown:
            return
        self._shown = mark
        score = "" if progress.dice is None else f", best Dice {progress.dice:.3f}"
        end = "\r" if self._is_terminal and progress.fraction < 1 else "\n"
        print(f"training: {progress.fraction:4.0%}, {progress.steps} steps{score}", end=end, file=sys.stderr)
