"""Messages speak of Python's keywords, and leave the user's own text alone."""

import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import tubula

SOURCES = Path(__file__).parents[2] / "src/tubula"
AWKWARD = "a --force <roi> {0}"


def failure_of(function, *arguments, **options):
    with pytest.raises(tubula.Error) as caught:
        function(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    ("stage", "options", "option"),
    [
        (tubula.ved, {"time_step": 10}, "time_step"),
        (tubula.vesselness, {"max_memory": 100}, "max_memory"),
        (tubula.vesselness, {"max_memory": "much"}, "max_memory"),
        (tubula.vesselness, {"method": "other"}, "method"),
        (tubula.analyze, {"low_contrast": 9, "high_contrast": 1}, "low_contrast"),
        (tubula.grow, {"seeds": (900, 0, 0)}, "seed_voxels"),
        (tubula.trace, {"seed": (1, 2)}, "seed"),
    ],
)
def test_an_error_carries_a_keyword_of_its_function(fork, stage, options, option):
    error = pickle.loads(pickle.dumps(failure_of(stage, fork, **options)))
    assert error.option == option
    assert option in inspect.signature(stage).parameters
    assert re.search(rf"(?<!-)\b{option}\b", str(error))


def test_every_option_that_the_library_mentions_is_a_keyword():
    functions = [getattr(tubula, name) for name in tubula.__all__ if name.islower()]
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    calls = [
        call
        for path in SOURCES.rglob("*.[ch]*")
        for call in re.findall(r"worded\((.*?\));", path.read_text(), re.DOTALL)
    ]
    texts = " ".join(re.findall(r'"(?:[^"\\]|\\.)*"', " ".join(calls)))
    assert {"seeds", "max_memory"} <= set(re.findall(r"<(\w+)[=>]", texts)) <= keywords
    assert {"analyze"} <= set(re.findall(r"<(\w+)\(\)>", texts)) <= set(tubula.__all__)


def test_jobs_on_files_name_keywords_too(fork_file):
    error = failure_of(tubula.convert, fork_file, "a.nii", roots=(1, 2, 3))
    assert (error.option, str(error)) == ("roots", "roots applies only to a .swc file; leave it out")
    assert failure_of(tubula.cohort, [fork_file, "b.nii"], "out", stage="graph", dark=True).option == "dark"
    error = failure_of(tubula.track, fork_file, max_frames=0)
    assert (error.option, str(error).split()[0]) == ("max_frames", "max_frames")
    error = failure_of(tubula.phantom, "bronchoscopy", folder="video", mask=fork_file, flare=False)
    assert "radius and flare=False" in str(error)


def test_a_users_text_stays_as_it_is(fork_file):
    target = Path(f"{AWKWARD}.nii")
    target.write_text("no image")
    error = failure_of(tubula.convert, fork_file, target)
    assert error.option == "force"
    assert f"{target} exists already; add force=True" in str(error)
    error = failure_of(tubula.read, target)
    assert (error.option, AWKWARD in str(error)) == (None, True)
    tubula.write(np.pad(np.ones((4, 40), bool), 8), "bar.png")
    with pytest.warns(tubula.TubulaWarning, match=f"{re.escape(AWKWARD)}.* failed: .*{re.escape(AWKWARD)}"):
        tubula.cohort(["bar.png", target], "out", stage="graph")
