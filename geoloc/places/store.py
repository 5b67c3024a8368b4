"""Indexes in the user's cache folder: built once, then mapped into memory."""

import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geoloc.errors import InputError

Arrays = Mapping[str, NDArray[Any]]

# Several installations may share the folder, so a few other versions are left alone.
_VERSIONS_KEPT = 3
_FINGERPRINT_BYTES = 1 << 20


def cache_folder() -> Path:
    """Where indexes are kept: `$GEOLOC_CACHE`, or the platform's cache folder."""
    if chosen := os.environ.get("GEOLOC_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("geoloc")


class Index:
    """A folder of arrays, named after the data and the code that made it, so that a change rebuilds it."""

    def __init__(self, name: str, sources: Iterable[Path], build: Callable[[], Arrays]) -> None:
        fingerprint = 0
        for source in (Path(__file__), *sources):
            with source.open("rb") as file:
                size = b"%d" % source.stat().st_size
                fingerprint = zlib.crc32(file.read(_FINGERPRINT_BYTES) + size, fingerprint)
        self._folder = cache_folder() / f"{name}-{fingerprint:08x}"
        if not self._folder.is_dir():
            try:
                self._write(name, build)
            except OSError as error:
                raise InputError(
                    f"Cannot keep the place index in {self._folder.parent} ({error.strerror}): "
                    "set GEOLOC_CACHE to a folder that you can write to."
                ) from error
        # Every file is opened now, because an open file outlives the clearing of the cache.
        self._arrays = {path.stem: self._open(path) for path in self._folder.glob("*.npy")}

    def __getitem__(self, name: str) -> NDArray[Any]:
        try:
            return self._arrays[name]
        except KeyError:
            raise self._damaged() from None

    def _open(self, path: Path) -> NDArray[Any]:
        try:
            return np.asarray(np.load(path, mmap_mode="r"))
        except (ValueError, EOFError):
            raise self._damaged() from None

    def _damaged(self) -> InputError:
        return InputError(f"The place index {self._folder} is damaged: delete it, and it will be rebuilt.")

    def _write(self, name: str, build: Callable[[], Arrays]) -> None:
        from shutil import rmtree

        from filelock import FileLock

        cache = self._folder.parent
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{name}.lock"):
            if self._folder.is_dir():
                return
            # The index appears by a rename, so a killed builder leaves only this folder behind.
            partial = cache / f"{name}.partial"
            rmtree(partial, ignore_errors=True)
            partial.mkdir()
            for key, array in build().items():
                with (partial / f"{key}.npy").open("wb") as file:
                    np.save(file, array)
                    os.fsync(file.fileno())
            partial.rename(self._folder)
            versions = sorted(cache.glob(f"{name}-{'[0-9a-f]' * 8}"), key=lambda path: path.stat().st_mtime)
            for stale in versions[:-_VERSIONS_KEPT]:
                rmtree(stale, ignore_errors=True)


def pack_strings(name: str, strings: Iterable[str]) -> Arrays:
    """The two arrays from which `Strings` reads."""
    encoded = [string.encode() for string in strings]
    return {
        name: np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}_starts": np.cumsum([0, *map(len, encoded)], dtype=np.uint32),
    }


class Strings:
    """A list of strings in an index, each decoded when it is asked for."""

    def __init__(self, index: Index, name: str) -> None:
        self._bytes = index[name].data
        self._starts = index[f"{name}_starts"].data

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, at: int) -> str:
        return str(self._bytes[self._starts[at] : self._starts[at + 1]], "utf-8")

    def take(self, positions: NDArray[Any]) -> NDArray[np.object_]:
        """The strings at `positions`, with None for an empty one or a negative position."""
        distinct, codes = np.unique(positions, return_inverse=True)
        return np.array([self[at] or None if at >= 0 else None for at in distinct.tolist()], object)[codes]
