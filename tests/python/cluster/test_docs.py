"""The examples on clusters in docs/python.md, and those of the docstrings."""

from pathlib import Path

import pytest

from tubula import cluster

from ..docstrings import check_docstring, check_sessions

PAGE = Path(__file__).parents[3] / "docs/python.md"


def test_the_sessions_print_what_the_page_says(client):
    # The examples take the current client, which spares each the start of a cluster.
    with client.as_current():
        check_sessions(PAGE.read_text().partition("## Clusters")[2])


@pytest.mark.parametrize("name", cluster.__all__)
def test_a_docstring_is_whole_and_its_example_runs(name, client):
    check_docstring(getattr(cluster, name), client=client)
