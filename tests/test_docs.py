"""The manual stays true."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import geoloc
from geoloc.estimators.registry import METHODS
from scripts.command_reference import reference

pytestmark = pytest.mark.usefixtures("brief_training")

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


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


@pytest.fixture
def example(tmp_path, monkeypatch):
    """A folder with nothing in it but the example file, as the pages ask for."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "tweets.csv", tmp_path)


@pytest.mark.parametrize(
    ("page", "examples"),
    [
        ("docs/tutorial.md", 7),
        ("docs/disaster.md", 7),
        ("docs/python.md", 1),
        ("fixtures/manual-0.1/examples.md", 12),
        ("fixtures/manual-0.2/examples.md", 17),
    ],
)
def test_the_examples_run(cli, example, page, examples):
    assert run_examples(ROOT / page, cli) == examples


def test_the_readme_leads_from_a_clone_to_a_map(cli, example):
    Path("examples").symlink_to(ROOT / "examples")
    assert run_examples(ROOT / "README.md", cli) >= 2
    located = pd.read_csv("located.csv")
    assert len(located) == len(pd.read_csv("tweets.csv"))
    assert located["home_region_name"].notna().mean() > 0.5
    assert "<svg" in Path("map.svg").read_text("utf-8")


def test_the_notebook_runs(example):
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}), ipython_dir=str(Path.cwd()))
    for cell in json.loads((ROOT / "examples" / "tutorial.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            shell.run_cell("".join(cell["source"])).raise_error()
    assert shell.user_ns["states"]["user_share"].between(0, 1).sum() > 20


@pytest.mark.optional
def test_the_r_examples_run(example, monkeypatch):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed; its examples also need the packages DBI and RSQLite")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    blocks = re.findall(r"^```r\n(.*?)^```", (ROOT / "docs/r.md").read_text("utf-8"), re.S | re.M)
    users = pd.read_csv("tweets.csv")["user_id"].drop_duplicates()
    users.to_frame().assign(score=users % 7).to_csv("scores.csv", index=False)
    Path("counties.csv").write_text("county,density\n06037,2400\n48201,2700\n04013,480\n")
    Path("page.R").write_text("\n".join(blocks))
    printed = subprocess.run(["Rscript", "page.R"], check=True, capture_output=True, text=True).stdout
    assert "California" in printed and "log_density" in printed
    assert Path("Rplots.pdf").exists()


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
