"""`locate`: the researcher's rows, back with places."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from geoloc.api.load import Tables, listed, load
from geoloc.api.predict import place_everyone
from geoloc.arrays import Ints
from geoloc.errors import InputError, NotEnoughDataError, UsageError
from geoloc.etl.batch import FILTERED
from geoloc.etl.rows import OwnRows
from geoloc.files.blocks import HEAD_BYTES
from geoloc.files.inputs import Input, find_inputs
from geoloc.files.streams import open_bytes
from geoloc.files.temporary import temporary_folder
from geoloc.pseudonyms import pseudonym_key
from geoloc.reporting.rows.advice import what_would_help
from geoloc.reporting.rows.homes import RUNS_AS_A_FORMULA, HomeColumns, all_columns
from geoloc.reporting.rows.identifiers import Pseudonymiser
from geoloc.study.columns import collector_paused
from geoloc.study.file import Study, open_study
from geoloc.study.inputs import refuse_to_overwrite
from geoloc.study.ledger import rejections_by_reason
from geoloc.tables.writing import check_writable, write_parts

log = logging.getLogger(__name__)

File = str | PathLike[str]
_OTHER_FILES = ("homes", "edges", "posts", "profiles", "checkins", "geotext", "overrides", "guesses")


def locate(
    *inputs: Tables,
    out: File | None = None,
    db: File | None = None,
    pseudonymise: bool = False,
    ask: str | None = None,
    model: str | None = None,
    seed: int = 0,
    return_rows: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Load the inputs, place their authors, and give every row back with `home_` columns.

    Args:
        inputs: DataFrames, tables, dumps or folders. A table's rows come back in order with their own cells,
            and a DataFrame keeps its index. A dump gives a row for each post.
        out: Also write a .csv, .tsv, .jsonl or .parquet file, which its owner alone can read.
        db: Keep the study in this file, for `export` and `report`. By default it is removed afterwards.
        pseudonymise: Replace each cell that could name someone by a hash keyed with $GEOLOC_PSEUDONYM_KEY.
        ask, model: A server and a language model on it, to ask about the unplaced authors as `ask` does.
        seed: The same seed gives the same places.
        return_rows: False only writes `out`, for rows that do not fit in memory.
        options: Those of `load`, such as `fields={"text": "body"}` or `edges="follows.csv"`.

    Returns:
        The rows, with the columns of the study's `user_places`, each prefixed `home_`. `attrs["summary"]`
        counts the authors placed by level and by source, and says how accurate that is likely to be.
    """
    if out is None and not return_rows:
        raise UsageError("Name a file as `out`, or let the rows be returned.")
    named = [one for each in inputs for one in listed(each)]
    if not named:
        raise UsageError("Name the table or the dumps whose rows should come back.")
    found = _without_own_output(find_inputs(named, None if db is None else Path(db)))
    if pipe := next((each for each in found if each.is_pipe), None):
        raise UsageError(f"`locate` reads each input twice, so save {pipe.name} as a file first.")
    contents = [each.content for each in found]
    key = pseudonym_key() if pseudonymise else None
    if ask or model:
        from geoloc.api import ask as asking

        asking.chat_with(ask, model)
        if db is None:
            log.warning("The model's answers are not kept: with --db, another run would not ask again.")
    _check_out(out, db, [*contents, *(one for name in _OTHER_FILES for one in listed(options.get(name)))])

    with temporary_folder() if db is None else nullcontext(Path()) as folder:
        path = folder / (db or "study.db")
        if db is None:
            options.setdefault("mentions", False)  # Nothing will read the places that posts name.
            with open_study(path, create=True) as study:  # No id leaves it, and a salt would sway the seed.
                study.settings.name_salt, study.settings.is_temporary = "", True
        ledger = load(found, db=path, places=False, **options)
        asked = asking.ask(path, ask, model).iloc[0].to_dict() if ask and model else None
        accuracy = None
        try:
            workers, scheduler = options.get("workers"), options.get("scheduler")
            accuracy = place_everyone(path, seed, workers, scheduler)["expected_accuracy"]
        except NotEnoughDataError as missing:
            if ledger.attrs["totals"]["users"]:
                log.warning(f"Nobody could be estimated. {missing}")
        with open_study(path) as study, collector_paused():
            rows = OwnRows(study, found, ledger["input"].tail(len(found)).tolist())
            homes = HomeColumns(study, all_columns(rows.headers))
            with_ids = ((cells, _ids(study, users)) for cells, users in rows)
            hider = Pseudonymiser(with_ids, key, keep_text=options.get("text", True)) if key else None
            parts: Iterable[pd.DataFrame] = (
                homes.add(hider.hide(cells, _ids(study, users)) if hider else cells, users)
                for cells, users in rows
            )
            parts = homes.at_least_a_header(parts)
            if return_rows:
                parts = list(parts)
            if out is not None:
                write_parts(parts, Path(out), formula=RUNS_AS_A_FORMULA)
            loading = {
                "rejected": rejections_by_reason(study),
                "filtered": ledger.attrs["details"].get(FILTERED, 0),
                "simulated": study.settings.simulated,
            }
            advice = what_would_help(study, homes.summary())

    table = pd.concat(parts, ignore_index=not _is_one_frame(contents)) if return_rows else pd.DataFrame()
    summary = {
        **homes.summary(),
        **loading,
        "opted_out": ledger.attrs["opted_out"],
        "asked": asked,
        "kept": hider.kept() if hider else {},
        "accuracy": accuracy,
        "advice": advice,
    }
    table.attrs = {"summary": summary, "tables": ledger.attrs["tables"]}
    return table


def _without_own_output(found: list[Input]) -> list[Input]:
    """Located rows that lie in a folder beside other inputs would come back twice."""
    own = [
        each for each in found if each.file and Path(str(each.argument)).is_dir() and _is_located(each.file)
    ]
    if len(own) == len(found):
        return found
    for each in own:
        log.warning(f"{each.name} is passed over, because `locate` wrote it.")
    return [each for each in found if each not in own]


def _is_located(file: Path) -> bool:
    """By a column's name, which Parquet has at its end."""
    with suppress(InputError), open_bytes(file) as stream:
        if file.suffix.lower() == ".parquet":
            stream.skip(max(0, file.stat().st_size - HEAD_BYTES))
        return b"home_town_confidence" in stream.read(HEAD_BYTES)
    return False


def _ids(study: Study, users: Ints) -> pd.Series:
    return pd.Series(study.user_ids(users), dtype="str")


def _is_one_frame(contents: Sequence[Path | pd.DataFrame]) -> bool:
    return len(contents) == 1 and isinstance(contents[0], pd.DataFrame)


def _check_out(out: File | None, db: File | None, inputs: Sequence[Path | pd.DataFrame]) -> None:
    if out is None:
        return
    check_writable(Path(out), keep=[each for each in inputs if isinstance(each, Path)])
    if db is not None and Path(db).resolve() == Path(out).resolve():
        raise UsageError(f"{out} cannot be both the study and the output.")
    if db is not None and Path(db).is_file() and Path(db).stat().st_size:
        with open_study(db, loading=True) as study:
            refuse_to_overwrite(study, out)
