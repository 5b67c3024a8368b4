"""The manual stays true."""

import re
import shlex
from pathlib import Path

import pytest

import geoloc
from geoloc.estimators.registry import METHODS
from scripts.command_reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(page, cli):
    """Its Python blocks and `geoloc` commands, in order. Returns how many there were."""
    count = 0
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if language == "python":
            exec(block, {})
            count += 1
        for line in re.findall(r"^geoloc (.*)", block, re.M) if language == "sh" else ():
            outcome = cli(*shlex.split(line, comments=True))
            assert outcome.code == 0, outcome.err
            count += 1
    return count


@pytest.mark.parametrize(("page", "examples"), [("docs/tutorial.md", 8), ("docs/python.md", 1)])
def test_the_examples_run(cli, tmp_path, monkeypatch, page, examples):
    monkeypatch.chdir(tmp_path)
    assert run_examples(ROOT / page, cli) == examples


def test_the_readmes_examples_run(cli, world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dumps").symlink_to(world[0])
    assert run_examples(ROOT / "README.md", cli) >= 3
    assert Path("towns.csv").stat().st_size > 10_000


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference(), "run `make docs`"


def test_every_method_and_function_is_documented():
    assert [name for name in METHODS if name not in " ".join(reference().split()).replace("- ", "-")] == []
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert [
        name for name in geoloc.__all__ if f"`{name}" not in page or not getattr(geoloc, name).__doc__
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_privacy_the_readme_states_xs_terms():
    assert "X's terms restrict storing and deriving location" in (ROOT / "README.md").read_text("utf-8")
