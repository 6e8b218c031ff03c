"""Training's clock counts steps here, so that a slow machine learns as much as a fast one."""

import itertools
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def _sixty_steps_a_minute(monkeypatch):
    pytest.importorskip("torch").manual_seed(0)
    monkeypatch.setattr("tubula.train._fitting.time", SimpleNamespace(monotonic=itertools.count().__next__))
