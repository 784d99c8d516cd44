"""Viewing a comparison of two configurations."""

import pytest

from perftui.runs.lookup import find_run
from tests.support.projects.verdicts import start_history, values


@pytest.mark.slow
async def test_the_sides_are_named_by_their_configurations(project, perftui, watching):
    tables = {"old": {"env": {"SIDE": "a"}}, "new": {"env": {"SIDE": "b"}}}
    files = {"hook": 'set -- "../$SIDE"', "a": "10\n", "b": "20\n", **values(sort=0)}
    start_history(project, files, configurations=tables)
    perftui("compare", "--configurations", "old", "new", expect=1)

    async with watching(find_run(None)) as viewer:
        await viewer.sees(r"old\.\.new")
        await viewer.press("3")
        await viewer.sees("sort became 2× slower from old to new")
        await viewer.press("enter")
        await viewer.sees(r"Configuration new(?s:.*)The working tree is measured")
        await viewer.press("escape")
        await viewer.sees("x explain")
        await viewer.press("x")
        await viewer.sees("compares two configurations")
