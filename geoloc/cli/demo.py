from pathlib import Path

from typer import Argument

from geoloc.cli.score_tables import print_headline


def demo(
    folder: Path = Argument(Path("geoloc-demo"), metavar="DIR", help="A new folder for its files."),
) -> None:
    """Run the whole job on a made-up world, offline.

    It crawls a simulated X, then runs locate, estimate, export and report.
    """
    from geoloc.api.demo import MAP, REPORT, ROWS, demo

    evaluation = demo(folder).attrs["evaluation"]
    print()
    print_headline(evaluation)
    print(f"\nThe posts, with their authors' places: {folder / ROWS}")
    print(f"The share of authors who write about flu, by state: {folder / MAP}")
    print(f"Open the report: {folder / REPORT}")
