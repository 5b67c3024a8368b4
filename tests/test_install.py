"""The package as users get it."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAIN_JOB = (
    "simulate dumps --users 1500 --towns 30",
    f"locate dumps {ROOT / 'fixtures/layouts/twarc-csv.csv'} --out located.csv --db study.db",
    "estimate --db study.db --folds 2",
    "export --db study.db --by state --term flu --out map.svg",
    "export --db study.db --by county --out counties.geojson",
    "report --db study.db",
)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_help_imports_nothing_heavy():
    imported = run(sys.executable, "-c", "import sys, geoloc.cli; print(*sys.modules)").split()
    assert not {"numpy", "pandas", "rich", "aiohttp", "sqlite_utils"} & set(imported)


def test_each_licence_of_the_data_is_declared_and_has_its_text():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["license"].split(
        " AND "
    )
    sources = (ROOT / "geoloc/places/data/SOURCES.md").read_text("utf-8")
    named = re.findall(r"CC BY[\w-]* \d\.\d|L?GPL \d\.\d or later|Unicode License v\d|ODbL", sources)
    identifiers = {name.replace("License v3", "3.0").replace(" ", "-") for name in named}
    assert identifiers == set(declared) - {"MIT"} == {path.stem for path in (ROOT / "LICENSES").iterdir()}


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("GEOLOC_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def install(*requirements, python=sys.executable):
    run(python, "-m", "venv", "env")
    run("env/bin/pip", "install", "--no-compile", *requirements)
    return Path("env/bin/geoloc").absolute()


def run_main_job(geoloc):
    for command in MAIN_JOB:
        run(geoloc, *command.split())
    assert "home_town" in Path("located.csv").read_text("utf-8").partition("\n")[0]
    assert Path("map.svg").stat().st_size > 10_000


@pytest.mark.optional
def test_a_wheel_runs_and_compiles_once(wheel):
    geoloc = install(wheel)
    run_main_job(geoloc)
    assert "report.html" in run(geoloc, "demo")
    again = run(geoloc, "demo", env=os.environ | {"NUMBA_DEBUG_CACHE": "1"})
    assert "data loaded from" in again
    assert "data saved to" not in again


@pytest.mark.optional
def test_a_wheel_carries_the_licences(wheel):
    carried = {
        Path(name).name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/licenses/" in name
    }
    assert carried == {"LICENSE", "SOURCES.md", *(path.name for path in (ROOT / "LICENSES").iterdir())}


@pytest.mark.optional
def test_a_git_url_runs():
    run_main_job(install(f"git+{ROOT.as_uri()}"))


@pytest.mark.optional
def test_the_lowest_allowed_versions_run(wheel):
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    run_main_job(install(wheel, *(requirement.replace(">=", "==") for requirement in requirements)))


@pytest.mark.optional
def test_the_newest_python_on_the_path_runs(wheel):
    found = filter(
        None, (shutil.which(f"python3.{minor}") for minor in range(30, sys.version_info.minor, -1))
    )
    working = (path for path in found if subprocess.run([path, "-V"], capture_output=True).returncode == 0)
    if not (python := next(working, None)):
        pytest.skip("there is no python3.N on the PATH that is newer than this one")
    run_main_job(install(wheel, python=python))
