"""Checks of a public name's docstring, from which the reference is made, and of the manual's examples."""

import doctest
import inspect
import re

import numpy as np

import tubula


def section(text, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", text, re.DOTALL | re.MULTILINE)
    return found[1] if found else ""


def check_sessions(text):
    sessions = doctest.DocTestParser().get_doctest(text, {}, "the manual", None, None)
    failed, attempted = doctest.DocTestRunner().run(sessions)
    assert failed == 0 < attempted


def check_docstring(value, **names):
    text = inspect.cleandoc(value.__doc__)
    if inspect.isfunction(value) or section(text, "Parameters"):
        signature = inspect.signature(value)
        listed = re.findall(r"\w+", " ".join(re.findall(r"^\S.*", section(text, "Parameters"), re.MULTILINE)))
        assert sorted(listed) == sorted(signature.parameters)
        assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        assert "Any" not in str(signature.return_annotation)
        assert bool(section(text, "Returns")) == (str(signature.return_annotation) != "None")
        assert ">>>" in section(text, "Examples")
    names |= {"np": np, "tubula": tubula}
    example = doctest.DocTestParser().get_doctest(text, names, value.__name__, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
