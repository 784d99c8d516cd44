"""The home screen, on simulated runs and a made-up history."""

import contextlib
import re
import shutil
import threading

import msgspec
import pytest
from rich.cells import cell_len

from perftui.cli.support.home import open_default_history
from perftui.config.load import load_config
from perftui.config.schema import Store
from perftui.coordinator.hooks import CoordinatorHooks
from perftui.core.messages import Interrupted
from perftui.history.branches.records import BranchCommits, BranchRecord
from perftui.history.index.query import History
from perftui.history.model import Acceptances, AcceptedChange
from perftui.history.run_summary import save_summary
from perftui.history.stored import StoredHistory
from perftui.model.commands import CancelRun, Pause
from perftui.model.findings import Status
from perftui.model.manifest import Mode
from perftui.model.work import Outcome
from perftui.report.data.conclusion import conclusion
from perftui.report.data.exit_code import final_gate
from perftui.report.data.verdict import make_verdict
from perftui.runs.create.new_run import draft_manifest
from perftui.runs.folder import RunFolder
from perftui.store.open import chosen_store, open_bucket
from perftui.tui.home import run_verdict
from perftui.tui.home.app import Home, HomeApp
from perftui.tui.home.screen import Chosen
from tests.report.web.histories import summary, versions_of
from tests.support.simulated.viewer_run import StagedSession
from tests.support.waiting import until
from tests.tui.stage import make_history, make_world
from tests.tui.test_looks import SIZES, assert_snapshot
from tests.tui.viewer import Viewer

NOW = 1_800_000_000.0
QUIET = {"Parse.small": 0.002, "Sort.keys": 0.0007}
"""Benchmarks that no commit changes."""


class Runs:
    """Makes simulated runs in perftui's home, each an hour older than the one before."""

    def __init__(self, project, locks):
        make_history(project)
        tables = {
            "build": {"command": "make", "artifacts": ["out"]},
            "measure": {"rounds": 5, "confirm": True},
        }
        tables |= {"fleet": {"local": 3, "price_per_hour": 0.4}, "store": {"url": chosen_store(Store()).url}}
        self._config = load_config(project.configure(project={"name": "shop"}, **tables))
        self._project, self._locks, self._created = project, locks, NOW
        self._draft = draft_manifest(self._config, project.path)

    def start(self, reference, world=None, gate=None, accept=(), **fields):
        """Return a run's session. `gate` has the places of two commits to compare."""
        manifest = self._draft
        if gate:
            versions = [manifest.versions[place] for place in gate]
            manifest = draft_manifest(
                self._config,
                self._project.path,
                mode=Mode.COMPARE,
                versions=versions,
                is_gate=True,
                accept=accept,
            )
        self._created -= 3600
        manifest = msgspec.structs.replace(manifest, id=reference, created=self._created, **fields)
        folder = RunFolder.create(manifest)
        folder.manifest = msgspec.structs.replace(manifest, created=0.0)  # Simulated time starts at 0.
        return StagedSession(folder, CoordinatorHooks(print), world or make_world(self._project))

    def ended(self, reference, **settings):
        session = self.start(reference, **settings)
        session.run.run()
        return session

    def live(self, reference, until=60, **settings):
        """Return the session of a run that has a coordinator for as long as `session.lock` is open."""
        session = self.start(reference, **settings)
        session.lock = self._locks.enter_context(session.folder.try_lock())
        session.run.run(until=until)
        return session


@pytest.fixture
def runs(project, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as locks:
        yield Runs(project, locks)


@contextlib.asynccontextmanager
async def at_home(home=None, size=(80, 24)):
    threads = set(threading.enumerate())
    app = HomeApp(home or Home.with_history(open_default_history), clock=lambda: NOW)
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Viewer(pilot)
    assert app.crash is None
    await until(lambda: not any(each.daemon for each in set(threading.enumerate()) - threads), "its threads")


def store_history(project="shop", names=("Cart.total", "Parse.large", "Render.table", "Sort.keys")):
    """Store a history of 40 versions, with an open and an accepted regression, and return its store."""
    stored = StoredHistory(open_bucket(chosen_store(Store())))
    versions = versions_of(project, [f"Rework part {number}" for number in range(40)])
    steps = [
        (names[1], 12, 1.31, Status.CONFIRMED),
        (names[1], 30, 0.88, Status.CONFIRMED),
        (names[2], 20, 1.5, Status.CONFIRMED),
    ]
    benchmarks = [(name, "time", "s", 0.004 * number) for number, name in enumerate(names, 1)]
    stored.add_run(summary(project, "default", versions, benchmarks, steps), 1)
    accepted = AcceptedChange("default", names[2], "time", versions[20].id)
    stored.add_acceptances(Acceptances(project, "Cells are now escaped", (accepted,)))
    return stored


@SIZES
async def test_the_looks(runs, size):
    runs.ended("0412-gated", gate=(4, 5))
    runs.live("0412-brisk", name="nightly").run.cut_off("local-1")
    runs.ended("0411-quiet", gate=(0, 1))
    runs.start("0411-alone").run.run(until=50)
    runs.ended("0410-whole")
    store_history()
    async with at_home(size=size) as viewer:
        await viewer.sees("Parse.large +▁")
        await viewer.sees_no("[rR]eading")
        await viewer.press("down")
        await viewer.sees("Failed: 1 confirmed")
        await assert_snapshot(viewer.app, "home")
        await viewer.press("tab", "down")
        await viewer.sees("Cells are now escaped")
        await assert_snapshot(viewer.app, "home-history")


async def test_attach_asks_which_run_with_the_same_table(runs):
    runs.live("0412-brisk").run.cut_off("local-1")
    runs.live("0413-calm", until=100)
    runs.ended("0411-over", gate=(0, 1))
    async with at_home(Home.for_choosing({"0412-brisk", "0413-calm"})) as viewer:
        await viewer.sees("0413-calm")
        await viewer.sees_no("[rR]eading")
        await assert_snapshot(viewer.app, "picker")
        await viewer.press("down", "enter")
        assert await viewer.has_left() == Chosen("0413-calm")


async def test_a_gate_has_the_outcome_of_its_report(runs):
    cancelled = runs.start("cancelled", gate=(0, 1))
    cancelled.run.run(until=12).submit(CancelRun())
    cancelled.run.run()
    gates = [
        (cancelled, "UNDECIDED"),
        (runs.ended("unbuilt", gate=(1, 2)), "UNDECIDED"),
        (runs.ended("slower", gate=(4, 5)), "FAILED"),
        (runs.ended("same", gate=(0, 1)), "PASSED"),
    ]
    async with at_home(size=(240, 45)) as viewer:
        for session, outcome in gates:
            verdict = make_verdict(session.folder.read_state(), session.folder)
            await viewer.sees(rf"▸ {session.folder.path.name} .* {outcome} ")
            await viewer.sees(re.escape(final_gate(verdict.state).headline))
            await viewer.press("down")
        await viewer.sees(re.escape(conclusion(verdict)))


async def test_a_narrow_row_still_says_that_a_regression_is_accepted(runs):
    runs.ended("0412-known", gate=(4, 5), accept=["Parse.large 50%"])
    async with at_home() as viewer:
        await viewer.sees(r"✓ PASSED ▲ \+\d+% accepted")


async def test_no_run_without_the_evidence_looks_clean(runs, project):
    runs.start("open-gate", gate=(0, 1)).run.run(until=25)
    runs.start("unstarted")
    broken = make_world(project, QUIET)
    newest = int(project.commits[-1][:7], 16)
    broken.outcome = lambda _, kind, commit, __: Outcome.FAILED if commit == newest else Outcome.OK
    runs.ended("broken-tip", world=broken)
    runs.ended("clean", world=make_world(project, QUIET))
    async with at_home() as viewer:
        await viewer.sees("open-gate .* unattended +no change found so far")
        await viewer.sees("unstarted .* nothing measured yet")
        await viewer.sees("broken-tip .* newest version lacks results")
        await viewer.sees(r"clean .* no change found *\n")
        assert "pass" not in viewer.text.lower()


@pytest.mark.slow
async def test_a_live_run_refreshes_and_joins_the_history(runs):
    session = runs.live("0412-brisk", until=30)
    async with at_home() as viewer:
        before = (await viewer.sees(r"● running +(\d+)%"))[1]
        await viewer.sees("The history is empty")
        session.run.run(until=80)
        await viewer.sees(rf"● running +(?!{before}%)\d+%")
        session.run.submit(Pause())
        await viewer.sees("‖ 1 paused")
        session.lock.close()
        await viewer.sees("○ 1 unattended")
        finished = runs.start("0412-whole")
        finished.run.run()
        save_summary(finished.folder)
        finished.folder.journal.touch()
        await viewer.sees(r"✓ finished +▲ Parse.large \+\d+% confirmed")
        await viewer.sees(r"Parse.large +▁.*▲ \+\d+%")
        await viewer.press("tab", "enter")
        assert await viewer.has_left() == Chosen("0412-whole")


async def test_a_pass_goes_as_soon_as_its_run_changes(runs, monkeypatch):
    session, release, judge = runs.ended("gate", gate=(0, 1)), threading.Event(), run_verdict.judge
    async with at_home() as viewer:
        await viewer.sees("PASSED")
        monkeypatch.setattr(run_verdict, "judge", lambda *run: release.wait() and judge(*run))
        try:
            session.folder.journal.write_bytes(b"")
            await viewer.sees("unattended +reading…")
            assert "pass" not in viewer.text.lower()
        finally:
            release.set()


async def test_the_cursor_stays_on_its_run_and_is_there_again_on_coming_back(runs):
    runs.start("first"), runs.start("second")
    home = Home.with_history(open_default_history)
    async with at_home(home) as viewer:
        await viewer.sees("▸ first")
        await viewer.press("down")
        runs.live("newcomer", until=1)
        await viewer.sees("  newcomer.*\n  first.*\n▸ second")
        await viewer.press("enter")
        assert await viewer.has_left() == Chosen("second", resumes=False)
    home.notices.append("The [b]store[/] is full.")
    async with at_home(home) as viewer:
        await viewer.sees("▸ second")
        await viewer.sees(re.escape("The [b]store[/] is full."))


async def test_only_a_yes_resumes_a_stopped_run(runs):
    runs.ended("over", gate=(0, 1))
    interrupted = runs.start("stopped")
    interrupted.run.run(until=30).submit(Interrupted())
    interrupted.run.run()
    async with at_home() as viewer:
        await viewer.sees("▸ over .* finished")
        await viewer.press("r")
        await viewer.sees("Only an unattended or interrupted run")
        await viewer.press("down")
        await viewer.sees("enter look  r resume")
        await viewer.press("r")
        await viewer.answers(r"Resume stopped\?(?s:.*)3 instances, at \$0.40", "enter")
        assert viewer.app.return_value is None
        await viewer.press("r")
        await viewer.sees(r"Resume stopped\?")
        await viewer.press("y")
        assert await viewer.has_left() == Chosen("stopped", resumes=True)


async def test_damage_costs_only_its_own_row(runs, monkeypatch):
    runs.start("garbled").folder.journal.write_bytes(b"{]\n\n")
    runs.start("no-journal").folder.journal.unlink()
    stray = runs.ended("stray", gate=(0, 1)).folder.journal
    stray.write_bytes(stray.read_bytes().replace(b"local-1", b"nobody"))
    runs.ended("sound", gate=(0, 1))
    runs.start("nameless").folder.manifest_file.write_text("[")
    store_history().bucket.create("history/runs/0101-bad.00000000000001.jsonl.gz", b"not gzip")
    points = History.points
    monkeypatch.setattr(
        History,
        "points",
        lambda self, track: 1 / 0 if track.benchmark == "Sort.keys" else points(self, track),
    )
    async with at_home(size=(160, 45)) as viewer:
        for name in ("garbled", "no-journal", "stray", "nameless", "Sort.keys"):
            await viewer.sees(f"{name} .*✗ unreadable")
        await viewer.sees("sound .* PASSED")
        await viewer.sees(r"Parse.large .*▲ \+31%")
        await viewer.sees("1 part unreadable(?s:.*)0101-bad")
        await viewer.press("enter")
        await viewer.pilot.pause()
        assert viewer.app.return_value is None
        shutil.rmtree(stray.parent)
        await viewer.sees_no("stray")


async def test_the_history_lists_its_branches_and_shows_where_one_left_main(runs):
    stored, versions = store_history(), versions_of("shop", [f"Rework part {number}" for number in range(40)])
    own = versions_of("release", ["Backport", "Release"])
    stored.add_run(summary("shop", "arm", [versions[5], *own], [("Only.here", "time", "s", 0.1)], []), 2)
    branch = BranchCommits("release/1.x", tuple(each.id for each in own), fork=versions[5])
    stored.add_branch_record(BranchRecord("shop", NOW, "trunk", branches=(branch,)))
    async with at_home(size=(120, 40)) as viewer:
        await viewer.sees(r"\[trunk\] release/1.x")
        await viewer.sees(r"Parse.large .*▲")
        await viewer.press("b")
        await viewer.sees(rf"trunk \[release/1.x\](.|\n)*release/1.x, left trunk at {versions[5].short}")
        assert "▲" not in viewer.text
        await viewer.press("b")
        await viewer.sees(r"Parse.large .*▲")


async def test_a_broken_config_costs_only_the_history(runs, tmp_path):
    runs.ended("sound", gate=(0, 1))
    (tmp_path / "perftui.toml").write_text("[store")
    async with at_home() as viewer:
        await viewer.sees("sound .* PASSED")
        await viewer.sees("The history can't be read: perftui.toml")


async def test_hundreds_of_runs_are_listed_before_any_is_judged(runs, monkeypatch):
    for number in range(300):
        runs.start(f"run-{number}").folder.journal.write_bytes(b'{"type":"WrappedUp"}\n\n')
    release, judged, judge = threading.Event(), [], run_verdict.judge

    def held_judge(state, folder):
        judged.append(folder.path.name)
        return release.wait() and judge(state, folder)

    monkeypatch.setattr(run_verdict, "judge", held_judge)
    async with at_home() as viewer:
        try:
            await viewer.sees("300 on this machine")
            await viewer.press("end")
            await viewer.sees("▸ run-299 .* reading…")
        finally:
            release.set()
        await viewer.sees_no("reading…")
        assert len(judged) < 40
        await viewer.press("/", *"run-15", "enter")
        await viewer.sees('11 with "run-15"')
        await viewer.press("escape")
        await viewer.sees_no("with ")


@pytest.mark.parametrize("size", [(80, 24), (30, 8)], ids=["80x24", "30x8"])
async def test_hostile_text_stays_text_and_breaks_no_line(runs, project, size):
    odd = "[/b]漢\x1b[2J字\x1b]0;title\x07\u202e\t🙂\n[@click=app.quit]"
    world = make_world(project, {odd: 1.0, "Parse.large": 1.0})
    runs.ended("odd", world=world, gate=(4, 5), name=odd, project=odd, range=odd)
    store_history(odd, [f"{odd} {'long ' * 30}{number}" for number in range(3)])
    store_history()
    async with at_home(size=size) as viewer:
        await viewer.sees("7 series")
        await viewer.sees("FAILED" if size[0] == 80 else "q quit")
        for keys in ([], ["tab"], ["/", *"/b", "enter"], ["end"]):
            await viewer.press(*keys)
            await viewer.pilot.pause()
            assert "[/b]" in viewer.text
            assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", viewer.text)
            assert {cell_len(line) for line in viewer.text.split("\n")} == {size[0]}
