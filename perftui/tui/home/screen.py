"""The layout and the keys of the home screen."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from perftui.model.money import dollars
from perftui.model.status import RunStatus
from perftui.model.text import count, one_line
from perftui.tui.home.history_chart import HistoryChart
from perftui.tui.home.history_table import HistoryTable
from perftui.tui.home.run_facts import RunFacts
from perftui.tui.home.run_list import Listing, RunList
from perftui.tui.home.runs_table import RunsTable, run_content
from perftui.tui.home.track_list import TrackList
from perftui.tui.screens.dialog import NO, YES, Choice, Dialog
from perftui.tui.spans import DOT, Line, as_many_as_fit, hint, join, plain, rule, spread, width_of
from perftui.tui.widgets.lines import Lines, SingleLine
from perftui.tui.widgets.pane import Pane
from perftui.tui.widgets.prompt import Prompt
from perftui.tui.widgets.view import OpenPrompt

_FIXED_ROWS = 6
"""The rows of the header, the footer, and the titles and headings of the two tables."""
_TALL = 36
"""The height from which the selected run's verdict and the selected benchmark's chart are both shown."""
_LOW = 12
"""The height below which neither is shown."""


class Chosen(NamedTuple):
    """The run that the user wants to open."""

    reference: str
    resumes: bool = False
    """Whether the user has agreed that a stopped run continues."""


class Place(NamedTuple):
    """Where the user is on the home screen: the tables' cursors and filters, and the focus."""

    run: str | None = None
    track: tuple[str, ...] | None = None
    filters: tuple[str, str] = ("", "")
    is_in_history: bool = False


class _Bar(SingleLine):
    BACKGROUND = "panel"


class _Rule(SingleLine):
    def draw(self, width: int, height: int) -> list[Line]:
        return [self._draw_line(width)]


class HomeScreen(Screen[None]):
    """The runs above the history, each with a pane on its selected row.

    Without a history, the screen only asks which of the runs to attach to.
    """

    AUTO_FOCUS = ""
    BLANK = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open"),
        Binding("r", "resume"),
        Binding("tab,shift+tab", "switch"),
        Binding("left_square_bracket", "scroll_verdict(-1)"),
        Binding("right_square_bracket", "scroll_verdict(1)"),
        Binding("b", "step_branch(1)"),
        Binding("B", "step_branch(-1)"),
        Binding("slash", "filter"),
        Binding("escape", "back"),
        Binding("T", "app.switch_theme"),
        Binding("q", "app.quit"),
    ]

    def __init__(
        self, runs: RunList, tracks: TrackList | None, place: Place, clock: Callable[[], float]
    ) -> None:
        super().__init__()
        self._runs, self._tracks = runs, tracks
        self._runs_table = RunsTable(runs, clock)
        self._runs_table.cursor, self._runs_table.filter = place.run, place.filters[0]
        self._verdict = Pane(lambda: run_content(self._runs_table.selected, may_resume=tracks is not None))
        self._verdict.can_focus = False
        self._verdict_of = place.run
        self._history_table: HistoryTable | None = None
        self._chart: HistoryChart | None = None
        if tracks:
            table = self._history_table = HistoryTable(tracks)
            table.cursor, table.filter = place.track, place.filters[1]
            self._chart = HistoryChart(tracks, lambda: table.selected)
        self._table: RunsTable | HistoryTable = self._runs_table
        """The table that the keys act on."""
        if place.is_in_history and self._history_table:
            self._table = self._history_table
        self._prompt = Prompt()

    @property
    def place(self) -> Place:
        runs, history = self._runs_table, self._history_table
        if history is None:
            return Place(runs.cursor)
        return Place(runs.cursor, history.cursor, (runs.filter, history.filter), self._table is history)

    def compose(self) -> ComposeResult:
        yield from (_Bar(self._header), _Rule(self._runs_rule), self._runs_table, self._verdict)
        if self._tracks and self._history_table and self._chart:
            yield _Rule(partial(self._history_rule, self._tracks, self._history_table))
            yield from (self._history_table, self._chart)
        yield from (_Bar(self._footer), self._prompt)

    def on_mount(self) -> None:
        self.set_focus(self._table)

    def on_resize(self) -> None:
        self.repaint()

    def on_repaint_now(self) -> None:
        self.repaint()

    def repaint(self) -> None:
        if not (self.is_mounted and self.app.is_running):
            return
        if isinstance(self.focused, RunsTable | HistoryTable):
            self._table = self.focused
        self._runs_table.sync()
        if self._verdict_of != self._runs_table.cursor:
            self._verdict_of, self._verdict.top = self._runs_table.cursor, 0
        self._lay_out()
        for part in self.children:
            if isinstance(part, Lines) and part.display:
                part.repaint()
        self._runs.wanted = self._runs_table.in_view()

    def action_open(self) -> None:
        if reference := self._run_to_open():
            self.app.exit(Chosen(reference))
        elif self._table is self._runs_table and (run := self._runs_table.selected):
            self.notify(run.problem, severity="error", markup=False)
        elif self._table.selected:
            self.notify("No run on this machine has found a change in this benchmark.", severity="warning")

    @work(exclusive=True)
    async def action_resume(self) -> None:
        if not (self._tracks and self._table is self._runs_table and (run := self._runs_table.selected)):
            return
        if not (run.facts and run.facts.is_stopped):
            self.notify("Only an unattended or interrupted run can be resumed here.", severity="warning")
        elif await _resume_question(run.listing, run.facts).confirm(self.app):
            self.app.exit(Chosen(run.listing.path.name, resumes=True))

    def action_switch(self) -> None:
        if self._history_table:
            self.set_focus(self._runs_table if self._table is self._history_table else self._history_table)

    def action_step_branch(self, direction: int) -> None:
        if self._tracks and self._history_table and (self._tracks.branches or self._tracks.branch):
            self._tracks.step_branch(direction)
            self.set_focus(self._history_table)
            self.repaint()
        elif self._tracks:
            self.notify("The history has only its main line.", severity="warning")

    def action_scroll_verdict(self, direction: int) -> None:
        self._verdict.action_page(direction)

    def action_filter(self) -> None:
        table = self._table
        what = "runs by name, command, project or range" if table is self._runs_table else "benchmarks"
        self._prompt.open(OpenPrompt(f"Filter the {what}", table.filter, lambda text: _filter(table, text)))

    def action_back(self) -> None:
        if self._table.filter:
            self._table.filter = ""
            self.repaint()
        elif self._tracks is None:
            self.app.exit()
        else:
            self.set_focus(self._runs_table)

    def _run_to_open(self) -> str:
        """Return the selected run, or the run that found the selected track's top change, or else ""."""
        if isinstance(self._table, RunsTable):
            run = self._table.selected
            return run.listing.path.name if run and (run.facts or not run.problem) else ""
        changes = trend.changes if (trend := self._table.selected) else ()
        return next((each.run for _, each, _ in changes if each.run in (self._runs.listings or {})), "")

    def _lay_out(self) -> None:
        """Give each table the rows that it needs, up to its share. The panes take the rest."""
        height, runs = self.size.height, max(1, len(self._runs.listings or ()))
        if not (self._tracks and self._history_table and self._chart):
            self._runs_table.set_height(1 + min(runs, max(1, height // 2)))
            return
        self._history_table.sync()
        is_tall, is_in_history = height >= _TALL, self._table is self._history_table
        self._verdict.display = is_tall or (height >= _LOW and not is_in_history)
        self._chart.display = is_tall or (height >= _LOW and is_in_history)
        tracks, free = max(1, len(self._tracks.trends or ())), height - _FIXED_ROWS
        room = free * 2 // 5 if is_tall else free // 2 + (0 if is_in_history else 2)
        room = max(2, min(room, free))
        # In a low terminal, the table with the focus gets two thirds. Either gets what the other leaves.
        share = room // 2 if is_tall else room // 3 if is_in_history else room * 2 // 3
        for_runs = max(1, min(runs, max(share, room - tracks)))
        self._runs_table.set_height(1 + for_runs)
        self._history_table.set_height(1 + max(1, min(tracks, room - for_runs)))
        self._verdict.styles.height = height // 5 if is_tall else "1fr"

    def _header(self, width: int) -> Line:
        if self._tracks is None:
            return [("Several runs are in progress. Which one do you want to open?", "bold")]
        listings = (self._runs.listings or {}).values()
        rows = (self._runs.row(each) for each in listings if not each.stamp.seems_over)
        facts = [each.facts for each in rows if each.facts]
        statuses = Counter(each.status for each in facts)
        errors = sum(each.errors for each in facts if each.is_live)
        counts = (
            (statuses[RunStatus.RUNNING], "● {} running", "blue"),
            (statuses[RunStatus.PAUSED], "‖ {} paused", "yellow"),
            (statuses[RunStatus.UNATTENDED], "○ {} unattended", "yellow"),
            (errors, f"✗ {count(errors, 'instance')} in ERROR", "bold red"),
        )
        parts = [[(words.format(number), style)] for number, words, style in counts if number]
        if listings and not any(each.stamp.is_attended for each in listings):
            parts.insert(0, [("nothing is running", "dim")])
        return join([[("perftui", "bold")], *parts], DOT)

    def _runs_rule(self, width: int) -> Line:
        total = len(self._runs.listings or ())
        about = [(f"{total:,} on this machine", "dim")] if total and self._tracks else []
        return self._rule("Runs", about, self._runs_table, width)

    def _history_rule(self, tracks: TrackList, table: HistoryTable, width: int) -> Line:
        trends = tracks.trends
        about = [(f"{len(trends):,} series", "dim")] if trends else []
        if trends and (problems := tracks.problems):
            about += [DOT, (f"! {count(len(problems), 'part')} unreadable", "yellow")]
        if tracks.branches:
            about = join([about, _branch_list(tracks, width - width_of(about) - 20)], DOT)
        return self._rule("History", about, table, width)

    def _rule(self, title: str, about: Line, table: RunsTable | HistoryTable, width: int) -> Line:
        matches = plain(f'{table.rows:,} with "{table.filter}"', "magenta") if table.filter else []
        return rule(join([[(title, "bold")], about, matches], DOT), width, table is self._table)

    def _footer(self, width: int) -> Line:
        run, is_in_runs = self._runs_table.selected, self._table is self._runs_table
        is_stopped = bool(self._tracks and is_in_runs and run and run.facts and run.facts.is_stopped)
        opening = "open its run" if not is_in_runs else "look" if is_stopped else "open"
        can_scroll = self._verdict.display and self._verdict.rows > self._verdict.page_rows
        hints = [
            hint("↑ ↓", "choose"),
            hint("enter", opening if self._tracks else "attach", bool(self._run_to_open())),
            hint("r", "resume") if is_stopped else [],
            hint("tab", "history" if is_in_runs else "runs") if self._tracks else [],
            hint("b", "branch") if self._tracks and self._tracks.branches else [],
            hint("esc", "clear filter") if self._table.filter else hint("/", "filter"),
            hint("[ ]", "scroll verdict") if can_scroll else [],
            hint("T", "theme"),
        ]
        leave = hint("q", "quit")
        return spread(as_many_as_fit(hints, width - width_of(leave) - 2), leave, width)


def _branch_list(tracks: TrackList, width: int) -> Line:
    """Return the branches with the chosen one in brackets, or only that one if they don't fit the width."""
    names = [None, *tracks.branches]
    chosen = one_line(f"[{tracks.branch or tracks.main}]"), "bold cyan"
    reading = [("reading…", "dim")] if tracks.branch != tracks.shown_branch else []
    listed = ([chosen if each == tracks.branch else (one_line(each or tracks.main), "dim")] for each in names)
    if width_of(line := join([*listed, reading], (" ", ""))) <= width:
        return line
    return join([[chosen], reading or [(f"of {len(names):,} branches", "dim")]], (" ", ""))


def _filter(table: RunsTable | HistoryTable, text: str) -> None:
    table.filter = text


def _resume_question(listing: Listing, facts: RunFacts) -> Dialog:
    explanation = f"Its work continues on up to {count(facts.instances, 'instance')}"
    if listing.price_per_hour:
        explanation += f", at {dollars(listing.price_per_hour)} an hour each"
    explanation += ". To only look at the run, press n and then enter."
    choices = [Choice(YES, "Resume"), Choice(NO, "Leave as is")]
    return Dialog(Text(one_line(f"Resume {listing.label}?")), Text(explanation), choices)
