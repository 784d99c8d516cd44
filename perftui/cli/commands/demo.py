"""`perftui demo`: a real run on a generated repository."""

import typer

from perftui.cli.support.options import JsonEvents, NoUi, Verbose


def demo(no_ui: NoUi = False, verbose: Verbose = False, as_json: JsonEvents = False) -> None:
    """Try perftui on a small generated repository.

    One of its commits slows a benchmark down, and one does not build. The demo needs no config and no
    network.
    """
    from perftui.cli.support.demo_project import create_demo
    from perftui.cli.support.follow import DisplayOptions, follow_run
    from perftui.config.home import private_folder
    from perftui.config.load import load_config
    from perftui.history.model import DEMO_PROJECT
    from perftui.runs.create.new_run import create_run, draft_manifest

    path = create_demo(private_folder("demo"), DEMO_PROJECT)
    config = load_config(path)
    folder = create_run(draft_manifest(config, path.parent, name="demo"), config)
    raise typer.Exit(follow_run(folder, DisplayOptions(no_ui=no_ui, as_json=as_json, is_verbose=verbose)))
