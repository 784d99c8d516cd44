"""The Bisect view, on a simulated run over a real repository."""

import pytest

from perftui.core.findings import find_findings
from tests.tui.stage import SLOWER, bisection


@pytest.mark.slow
async def test_bisect_opens_on_its_range_which_shrinks_to_one_commit(staged, project):
    async with staged(until=30, size=(100, 36), **bisection(project)) as viewer:
        run, commits = viewer.session.run, [each[:7] for each in project.commits]
        await viewer.sees(rf"good {commits[0]} +{commits[-1]} bad.*\n all +┃░+┃░+┃░+┃  39 commits")
        await viewer.sees(r"Commits under test.*\n.*Commit 0 .*\n.*Commit 13 .*\n.*Commit 26 .*\n.*Commit 39")

        while not any(each.trial.parent for each in viewer.state.evidence.trials()):
            run.run_next()
        await viewer.sees(r"step 1 +█+─+  13 commits left.*\n +step 2 +░+ +testing 13 commits")
        await viewer.sees(r"Commits under test.*\n.*Commit 0 .*\n.*Commit 4 .*\n.*Commit 8 .*\n.*Commit 13")

        run.run()
        assert find_findings(viewer.state)[0].newer.id == project.commits[SLOWER]
        await viewer.sees(rf"step 2 +─+█+─+ +4 commits left.*\n +step 3 +█+─+ +commit {commits[SLOWER]}")
        await viewer.sees_no("Commits under test")
