"""The examples of docs/cluster.md."""

import doctest
from pathlib import Path

import pytest

from tubula import cluster

from ..docstrings import check_docstring

PAGE = Path(__file__).parents[3] / "docs/cluster.md"


def test_the_sessions_print_what_the_page_says(client):
    # The examples take the current client, which spares each the start of a cluster.
    with client.as_current():
        failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert failed == 0 < attempted


@pytest.mark.parametrize("name", cluster.__all__)
def test_a_docstring_is_whole_and_its_example_runs(name, client):
    check_docstring(getattr(cluster, name), client=client)
