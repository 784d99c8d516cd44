"""`perftui publish`: writing the history as a web site."""

from pathlib import Path
from typing import Annotated

import typer

from perftui.cli.support.options import HistoryConfig, StoreUrl


def publish(
    folder: Annotated[
        Path, typer.Option("-o", "--output", metavar="FOLDER", help="The folder to write the site to.")
    ] = Path("perftui-site"),
    config: HistoryConfig = None,
    store: StoreUrl = None,
) -> None:
    """Write the history as a static web site, or update one."""
    from perftui.cli.support.open_history import open_history
    from perftui.cli.support.output import print_stderr
    from perftui.model.text import count
    from perftui.report.web.site import check_destination, publish_site

    check_destination(folder)
    with open_history(config, store) as history:
        projects = publish_site(history, folder)["projects"]
    if projects:
        benchmarks = sum(project["benchmarks"] for project in projects)
        print_stderr(f"Published {count(benchmarks, 'benchmark')} of {count(len(projects), 'project')}.")
    else:
        print_stderr("The history is empty. `perftui run`, `collect` and `import` add to it.")
    print(folder / "index.html")
