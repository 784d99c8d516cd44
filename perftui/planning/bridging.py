"""Where a broken version is the end that two windows share, its neighbours would never meet in a block."""

from collections.abc import Iterator
from itertools import groupby

from perftui.planning.board import Board
from perftui.planning.strategy import Draft


def find_bridges(board: Board) -> Iterator[Draft]:
    """Blocks of two links each: the versions on either side of a broken stretch."""
    builds, catalogue = board.builds, board.catalogue
    stretches = [(broken, list(run)) for broken, run in groupby(board.timeline, builds.is_broken)]
    for place, (broken, run) in enumerate(stretches[1:-1], 1):
        older, newer = stretches[place - 1][1][-1], stretches[place + 1][1][0]
        is_settled = builds.suspects.keys().isdisjoint(run) or not builds.are_shared
        if not (broken and is_settled and catalogue.is_listed(older) and catalogue.is_listed(newer)):
            continue
        blocks = (job.block for job in board.jobs_by_version[older])
        met = {(block.benchmark, block.round) for block in blocks if newer in block.versions}
        for round_ in range(1, board.rounds + 1):
            for benchmark in range(board.planned_benchmarks):
                is_absent = catalogue.is_absent(older, benchmark) or catalogue.is_absent(newer, benchmark)
                if (benchmark, round_) not in met and not is_absent:
                    pair = (older, newer) if (benchmark + round_) % 2 else (newer, older)
                    yield Draft(benchmark, round_, pair, pair)
