from perftui.model.errors import ExitCode
from perftui.model.status import RunStatus
from perftui.run.state import RunState


def exit_code(state: RunState) -> ExitCode:
    failed = state.board.failed or any(map(state.board.is_broken, state.board.build_failures))
    if state.status is not RunStatus.FINISHED or (state.manifest.strict and failed):
        return ExitCode.INCOMPLETE
    return ExitCode.DONE
