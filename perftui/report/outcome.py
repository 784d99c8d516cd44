from perftui.model.errors import ExitCode
from perftui.model.status import RunStatus
from perftui.run.state import RunState


def exit_code(state: RunState) -> ExitCode:
    builds = state.board.builds
    failed = state.board.failed or any(map(builds.is_broken, builds.failures))
    if state.status is not RunStatus.FINISHED or (state.manifest.strict and failed):
        return ExitCode.INCOMPLETE
    return ExitCode.DONE
