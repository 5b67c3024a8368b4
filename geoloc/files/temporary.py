"""A folder that must not outlast its command."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_REMOVE_WHEN_INPUT_ENDS = (
    "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"
)


@contextmanager
def temporary_folder(inside: Path | None = None) -> Iterator[Path]:
    """A private one. If this process is killed, a small one that waits for it removes the folder."""
    with TemporaryDirectory(prefix=".geoloc-" if inside else "geoloc-", dir=inside) as folder:
        command = [sys.executable, "-I", "-S", "-c", _REMOVE_WHEN_INPUT_ENDS, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watcher:
            try:
                yield Path(folder)
            finally:
                watcher.kill()
