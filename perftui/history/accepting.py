"""Choosing the regressions that `perftui accept` marks."""

from collections.abc import Iterable, Sequence

from perftui.history.change_text import change_sentence
from perftui.history.index.query import History
from perftui.history.model import Change, Track
from perftui.history.select import changes_in
from perftui.model.errors import UsageError
from perftui.model.version import Version, is_release

_SHORTEST_ID = 4
_MOST_LISTED = 10


def choose_regressions(
    history: History, tracks: Sequence[Track], version: str | None, is_accepted: bool
) -> list[Change]:
    """Return the tracks' regressions at one version, or raise `UsageError` if that is not possible.

    Without `version`, all the regressions that are accepted, or not, as `is_accepted` says, must be at one.
    """
    regressions = [each for each in changes_in(history, tracks) if each.is_regression]
    if version is None:
        chosen = [each for each in regressions if each.is_accepted == is_accepted]
    else:
        chosen = [
            each for each in regressions if _is_named(history.version(each.project, each.version), version)
        ]
    if len({(each.project, each.version) for each in chosen}) > 1:
        raise UsageError(
            "Several regressions match. Name the version of one, and if needed its --project:"
            + _listed(chosen)
        )
    if not chosen:
        what = (
            f"regression at {version}"
            if version
            else "accepted regression"
            if is_accepted
            else "open regression"
        )
        advice = (
            f"These are known:{_listed(regressions)}" if regressions else "See `perftui history --changes`."
        )
        raise UsageError(f"The benchmark has no {what}. {advice}")
    return chosen


def _is_named(version: Version, name: str) -> bool:
    is_prefix = (
        len(name) >= _SHORTEST_ID and not is_release(version.id) and version.id.startswith(name.lower())
    )
    return is_prefix or name in (version.id, version.describe)


def _listed(changes: Iterable[Change]) -> str:
    lines = [f"\n  {change_sentence(each)}" for each in changes]
    return "".join(lines[-_MOST_LISTED:])
