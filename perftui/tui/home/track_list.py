"""The history's tracks for the home screen, which a thread reads."""

from array import array
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

from perftui.history.model import Change, Track
from perftui.model.text import one_line
from perftui.model.version import Version
from perftui.tui.home.background import describe_problem, load_statistics

if TYPE_CHECKING:
    from perftui.history.index.query import History

OpenHistory = Callable[[Callable[[str], object]], AbstractContextManager["History"]]
"""A function that opens the history. It passes a message on each unreadable object to its argument."""
MAX_VERSIONS = 500
"""The number of newest versions that a chart covers."""
_CHECK_SECONDS = 1.0


class Trend(NamedTuple):
    """A track's newest values and its changes among them, or else why they can't be read."""

    track: Track
    values: Sequence[float] = ()
    ends: tuple[str, str] = ("", "")
    """The names of the versions of the first and the last value."""
    changes: Sequence[tuple[int, Change, Version]] = ()
    """Each change with its index in `values` and its version, the most important first."""
    is_behind: bool = False
    """Whether the branch's newest version has no value."""
    noise: float | None = None
    problem: str = ""
    fork: str = ""
    """Off the main line, words like "left main at 3f24981"."""
    first_own: int | None = None
    """Off the main line, the index in `values` of the first value after the fork."""

    @property
    def title(self) -> str:
        track = self.track
        return one_line(track.benchmark if track.metric == "time" else f"{track.benchmark} ({track.metric})")

    @property
    def place(self) -> str:
        """The project's name, followed by the configuration's unless that is the default."""
        track = self.track
        return one_line(f"{track.project} {'' if track.configuration == 'default' else track.configuration}")


TrackKey = tuple[str, ...]


class TrackList:
    """The tracks that `perftui history` lists. A thread calls `read_if_outdated`."""

    def __init__(self, open_history: OpenHistory, cause: Callable[[], object]) -> None:
        """Prepare to read the history, whenever `cause` returns a new value other than None."""
        self.trends: dict[TrackKey, Trend] | None = None
        """The tracks, those with the most important changes first. It is None until they are read."""
        self.problems: list[str] = []
        self.branches: list[str] = []
        """The names of the branches other than the main lines, in all projects."""
        self.main = ""
        """The name of the main line, or of each project's if they differ."""
        self.branch: str | None = None
        """The branch to show, or None for the main lines. Setting it makes the thread read that branch."""
        self.shown_branch: str | None = None
        """The branch that `trends` are from."""
        self.progress = ""
        """Words like "120 of 2,000" while the tracks are being read."""
        self.revision = 0
        """A counter that goes up whenever there is something new to show."""
        self._open_history = open_history
        self._cause = cause
        self._read_at: object = None

    def read_if_outdated(self) -> float:
        """Read the history if it may have changed. Return the seconds to wait."""
        if (cause := self._cause()) is None:
            return _CHECK_SECONDS / 10
        if (cause, branch := self.branch) != self._read_at:
            self._read_at, problems = (cause, branch), list[str]()
            try:
                load_statistics()
                with self._open_history(problems.append) as history:
                    trends = self._read(history, branch, problems)
            except Exception as error:
                trends, problems = [], [describe_problem(error)]
            self.problems, self.progress = problems, ""
            self.trends = {_key(each.track): each for each in trends}
            self.shown_branch = branch
            self.revision += 1
        return _CHECK_SECONDS / 10 if self.branches else _CHECK_SECONDS

    def step_branch(self, direction: int) -> None:
        """Choose the next or the previous branch. The main line is between the last and the first."""
        names = [None, *self.branches]
        self.branch = names[
            ((names.index(self.branch) if self.branch in names else 0) + direction) % len(names)
        ]

    def _read(self, history: "History", branch: str | None, problems: list[str]) -> list[Trend]:
        from perftui.history.changes import by_rank
        from perftui.history.select import without_secondary

        tracks, trends = list[Track](), []
        mains, others = set(), set()
        # Damaged data may raise anything, and must cost only its own project or row.
        for project in history.projects():
            try:
                main, *names = (each.name for each in history.branches(project.name))
                mains.add(main)
                others.update(names)
                if branch is None or branch in names:
                    tracks += [
                        each for each in history.tracks(project.name, branch=branch) if not each.is_retired
                    ]
            except Exception as error:
                problems.append(f"{project.name}: {describe_problem(error)}")
        self.main, self.branches = ", ".join(sorted(mains)), sorted(others)
        for number, track in enumerate(tracks := without_secondary(tracks)):
            self.progress = f"{number:,} of {len(tracks):,}"
            self.revision += 1
            try:
                trends.append(_trend(history, track))
            except Exception as error:
                trends.append(Trend(track, problem=describe_problem(error)))
        return sorted(trends, key=lambda each: (0, *by_rank(each.changes[0][1])) if each.changes else (1,))


def _key(track: Track) -> TrackKey:
    return track.project, track.configuration, track.benchmark, track.metric, track.unit


def _trend(history: "History", track: Track) -> Trend:
    from perftui.history.change_text import fork_text
    from perftui.history.changes import by_rank
    from perftui.report.export.history import Excerpt

    excerpt = Excerpt.of(history, track, MAX_VERSIONS)
    first, last = (excerpt.versions[excerpt.points[end].position] for end in (0, -1))
    # An improvement must not hide a regression that nobody has accepted.
    placed = sorted(
        excerpt.placed_changes(),
        key=lambda each: (not each[1].is_regression or each[1].is_accepted, by_rank(each[1])),
    )
    return Trend(
        track,
        array("d", (each.value for each in excerpt.points)),
        (one_line(first.short), one_line(last.short)),
        [(place, change, history.version(track.project, change.version)) for place, change in placed],
        is_behind=last.id != excerpt.versions[-1].id,
        noise=next(iter(history.noise(track)), None),
        fork=fork_text(history, track.project, excerpt.branch),
        first_own=excerpt.first_own,
    )
