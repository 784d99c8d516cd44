"""Which failures count in a comparison whose two versions have different benchmarks.

There the base is measured with the head's benchmarks, which need not run on it. That is no failure as long
as the benchmark is new, or the base's own runs on both versions.
"""

from perftui.planning.board import Board
from perftui.planning.gate.ends import Uncompared, ends_of


def concerns_comparison(board: Board, version: int, benchmark: int | None) -> bool:
    """Return whether a failure or an absence at a version is to be reported. No benchmark means its build."""
    if not board.manifest.fallback:
        return True
    if benchmark is None:
        return (
            version == 1
            or any(_is_stuck(board, each) for each in range(len(board.catalogue)))
            or not board.catalogue
        )
    ends = ends_of(board, benchmark)
    if version == 1:
        # Only the head's benchmarks on the base list it, as when a module can't be imported there.
        is_artefact = ends is Uncompared.REMOVED and board.catalogue.is_absent(
            board.manifest.fallback_versions[0], benchmark
        )
        return not is_artefact
    return _is_stuck(board, benchmark) or (isinstance(ends, tuple) and version in ends)


def with_source(board: Board, version: int, detail: str) -> str:
    """Return a failure's detail, led by whose benchmarks ran if they are not the version's own."""
    if not board.manifest.fallback or version in (1, board.manifest.fallback_versions[0]):
        return detail
    return f"with the {'base' if version else 'head'}'s benchmarks, {detail}" if detail else ""


def _is_stuck(board: Board, benchmark: int) -> bool:
    return ends_of(board, benchmark) in (Uncompared.NO_COMMON_SOURCE, Uncompared.NOT_MEASURED)
