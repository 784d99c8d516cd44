"""`perftui serve`: serving the history's web pages locally."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perftui.cli.support.options import HistoryConfig, StoreUrl

if TYPE_CHECKING:
    from perftui.report.web.live import LiveSite

_FOLDER_HELP = "A site that `perftui publish` wrote. By default, the history is served as it grows."


def serve(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help=_FOLDER_HELP, show_default=False)
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port to listen on; 0 picks a free one.")
    ] = 8377,
    config: HistoryConfig = None,
    store: StoreUrl = None,
) -> None:
    """Serve the history as web pages, to this machine only."""
    import contextlib
    import signal
    import tempfile
    import threading

    from perftui.cli.support.output import print_stderr
    from perftui.model.errors import UsageError
    from perftui.report.web.server import SiteServer

    if folder and (config or store):
        raise UsageError(
            "--config and --store have no effect on a FOLDER that is already published. "
            "Give them or FOLDER, not both."
        )
    if folder and not ((folder / "index.html").is_file() and (folder / "data").is_dir()):
        raise UsageError(f"{folder} is not a published site. Write one with `perftui publish -o FOLDER`.")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            # Raising KeyboardInterrupt lets the temporary site be removed.
            signal.signal(number, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        site = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="perftui-site-")))
        live = None if folder else _live_site(site, config, store)
        server = stack.enter_context(SiteServer(site, port, live.latest if live else None))
        if live:
            live.update()
        print(server.url, flush=True)
        print_stderr("Ctrl+C stops the server.")
        if live:
            # The updates stay in this thread, so that Ctrl+C ends them before their folder is removed.
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
            live.follow()
        server.serve_forever()


def _live_site(folder: Path, config: Path | None, store: str | None) -> "LiveSite":
    from perftui.cli.support.open_history import optional_config, store_of
    from perftui.cli.support.output import print_stderr
    from perftui.cli.support.project_name import resolve_project_name, with_project_name
    from perftui.history.model import Project
    from perftui.history.projects.describe import describe_project
    from perftui.history.projects.naming import NameRequest
    from perftui.report.web.live import LiveSite

    settings = optional_config(config)
    store_settings = store_of(settings, store)

    def configured() -> Project | None:
        if settings is None:
            return None
        name = resolve_project_name(store_settings, NameRequest.of(settings), may_claim=False).name
        return describe_project(with_project_name(settings, name))

    return LiveSite(folder, store_settings, configured, lambda problem: print_stderr(f"warning: {problem}"))
