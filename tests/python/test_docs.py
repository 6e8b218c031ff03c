"""The examples of docs/python.md, and of the docstrings."""

import pydoc
import re
from pathlib import Path

import pytest

import tubula

from .docstrings import check_docstring, check_sessions

PAGE = Path(__file__).parents[2] / "docs/python.md"


def test_the_sessions_print_what_the_page_says():
    check_sessions(PAGE.read_text().partition("## Clusters")[0])


@pytest.mark.skipif(not tubula.cuda_available(), reason="no GPU")
def test_the_gpu_example_runs():
    cupy, _ = pytest.importorskip("cupy"), pytest.importorskip("torch")
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    assert isinstance(names["response"], cupy.ndarray)
    assert names["skeleton"].is_cuda
    assert names["skeleton"].any()


def test_the_public_names_are_those_that_the_reference_lists():
    assert {name for name in vars(tubula) if name[0] != "_"} - {"cluster", "dicom", "train", "view"} == set(
        tubula.__all__
    )


def test_help_is_short_enough_to_read_and_names_the_shared_keywords():
    for stage in (tubula.vesselness, tubula.grow, tubula.analyze, tubula.render):
        text = pydoc.render_doc(stage)
        assert "numpy._typing" not in text
        assert "max_memory" in text


@pytest.mark.parametrize("name", ["", *tubula.__all__])
def test_a_docstring_is_whole_and_its_example_runs(name):
    check_docstring(getattr(tubula, name, tubula))
