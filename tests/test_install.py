"""The package as users get it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_help_imports_nothing_heavy():
    imported = run(sys.executable, "-c", "import sys, geoloc.cli; print(*sys.modules)").split()
    assert not {"numpy", "pandas", "rich", "aiohttp", "sqlite_utils"} & set(imported)


@pytest.mark.optional
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_and_compiles_once(source, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    pip, geoloc = (tmp_path / "env" / "bin" / name for name in ("pip", "geoloc"))
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    run(pip, "install", *(tmp_path.glob("*.whl") if source == "wheel" else [f"git+{ROOT.as_uri()}"]))

    assert run(geoloc, "demo", cwd=tmp_path).endswith("report.html\n")
    again = run(geoloc, "demo", cwd=tmp_path, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"})
    assert "data loaded from" in again
    assert "data saved to" not in again
