"""Fuzz a parser with atheris (`pip install atheris`): `python scripts/fuzz.py readers --seconds 600`.

Anything but a `GeolocError` is a finding, and its input is saved in the current folder as crash-<hash>.
"""

import argparse
import gzip
import io
import logging
import sys
import tempfile
import zipfile
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from types import FunctionType

import atheris

FIXTURES = Path(__file__).parents[1] / "fixtures"
MAX_INPUT_BYTES = 12_000


def readers(scratch):
    """From lines of JSON to stored facts."""
    with atheris.instrument_imports(include=["geoloc"]):
        from geoloc.etl.batch import Batch
        from geoloc.etl.filters import Filters
        from geoloc.etl.formats.lines import LineReader
        from geoloc.etl.packing import Packer
        from geoloc.study.appending import batch_database, batch_schema
        from geoloc.study.erased import Erased
        from geoloc.study.file import open_study

    with open_study(scratch / "study.db", create=True) as study:
        schema, erased = batch_schema(study), Erased.of(study.connection)

    def run(data):
        batch = Batch(Filters(), erased)
        reader = LineReader(batch)
        reader.read(data, is_document=False)
        # The ledger must be able to store what is said of the input.
        "".join(f"{why}{text}" for _, why, text in reader.tally.rejections).encode()
        with closing(batch_database(schema)) as connection:
            Packer(batch, connection, 1).pack()

    texts = [
        path.read_bytes() for path in FIXTURES.rglob("*") if path.suffix.endswith(("json", "jsonl", "txt"))
    ]
    texts += [gzip.decompress(path.read_bytes()) for path in FIXTURES.glob("*/*.jsonl.gz")]
    seeds = [line for text in texts for line in text.splitlines()[:50] if len(line) < MAX_INPUT_BYTES]
    sys.path.insert(0, str(FIXTURES.parent))
    from tests.etl.formats.test_formats import OPT_OUTS, RECORDS
    from tests.etl.made_up import lines

    return run, [*seeds, *map(lines, RECORDS + OPT_OUTS)]


def files(scratch):
    """All of `etl` on any file, which takes in archives and tables and is much slower."""
    # numba cannot compile an instrumented kernel, so the stages that have some are imported first.
    import_module("geoloc.etl.finishing")
    import_module("geoloc.places.boundary_search")
    import_module("geoloc.places.geocoder.engine")
    with atheris.instrument_imports(include=["geoloc"]):
        from geoloc.api.load import load

        import_module("geoloc.etl.tables.reading")
    path, db = scratch / "input", scratch / "study.db"

    def run(data):
        path.write_bytes(data)
        db.unlink(missing_ok=True)
        load(path, db=db, workers=1)

    folders = [FIXTURES / name for name in ("dumps", "faults", "layouts")]
    seeds = [path.read_bytes() for folder in folders for path in folder.iterdir() if path.is_file()]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("posts.json", seeds[0])
    return run, [*seeds, packed.getvalue(), gzip.compress(packed.getvalue())]


def geocoder(scratch):
    """Each line is a profile string."""
    from geoloc.places.bios import stated_location
    from geoloc.places.geocoder import Geocoder

    # After the import and one by one, because numba cannot compile an instrumented kernel.
    modules = [module for name, module in sys.modules.items() if name.startswith("geoloc.places")]
    classes = [it for module in modules for it in vars(module).values() if isinstance(it, type)]
    functions = {
        it for owner in modules + classes for it in vars(owner).values() if isinstance(it, FunctionType)
    }
    for function in functions:
        if function.__module__.startswith("geoloc.places"):
            atheris.instrument_func(function)
    engine = Geocoder()

    def run(data):
        text = data.decode(errors="replace")
        engine.table([*text.split("\n"), stated_location(text) or ""])

    strings = [
        "Portland, ME",
        "NYC / LA",
        "ÜT: 40.7,-73.9",
        "48°51′N 2°21′E",
        "📍 東京都渋谷区 🇯🇵",
        "she/her | Chicago",
    ]
    return run, [text.encode() for text in strings]


def main():
    targets = {target.__name__: target for target in (readers, files, geocoder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=targets)
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    logging.disable()
    # libFuzzer ends the process itself, so this folder is left to the system to clear.
    scratch = Path(tempfile.mkdtemp(prefix="geoloc-fuzz-"))
    run, seeds = targets[options.target](scratch)
    (scratch / "seeds").mkdir()
    for number, seed in enumerate(seeds):
        (scratch / "seeds" / str(number)).write_bytes(seed)

    from geoloc.errors import GeolocError

    @atheris.instrument_func
    def attempt(data):
        with suppress(GeolocError):
            run(data)

    limits = [f"-max_total_time={options.seconds}", f"-max_len={MAX_INPUT_BYTES}", "-timeout=60"]
    limits.append("-rss_limit_mb=8192")  # atheris itself leaks on each comparison of arrays.
    atheris.Setup([sys.argv[0], str(scratch / "seeds"), *limits], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
