from pathlib import Path
from typing import Annotated

from typer import Argument

from geoloc.cli.score_tables import print_headline


def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder for its files.")] = Path(
        "geoloc-demo"
    ),
) -> None:
    """Run the whole job on a made-up world, offline.

    It crawls a simulated X, then runs etl, estimate, predict and report.
    """
    from geoloc.api.demo import REPORT, demo

    evaluation = demo(folder).attrs["evaluation"]
    print()
    print_headline(evaluation)
    print(f"\nOpen the report: {folder / REPORT}")
