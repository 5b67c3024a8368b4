"""What `estimate` and `predict` keep in a study. Loading new facts clears all of it."""

from typing import TYPE_CHECKING, Any

import msgspec

from geoloc.arrays import Ints
from geoloc.schemas.coded import CodedScore
from geoloc.schemas.scores import EVALUATION, PREDICTIONS, Evaluation, Prediction
from geoloc.study.columns import AMONG, as_list
from geoloc.study.file import Study

if TYPE_CHECKING:
    import pandas as pd

_CODED_SCORES = "coded scores"


def stored_evaluation(study: Study) -> Evaluation | None:
    return msgspec.json.decode(_result(study, EVALUATION) or "null", type=Evaluation | None)


def save_evaluation(study: Study, evaluation: Evaluation) -> None:
    _save_result(study, EVALUATION, evaluation)


def stored_coded_scores(study: Study) -> list[CodedScore]:
    return msgspec.json.decode(_result(study, _CODED_SCORES) or "[]", type=list[CodedScore])


def save_coded_scores(study: Study, scores: list[CodedScore]) -> None:
    _save_result(study, _CODED_SCORES, scores)


def stored_predictions(study: Study) -> list[Prediction]:
    """The runs of `predict` that the study's estimates come from, the one with most users first."""
    runs = _runs(study)
    query = "SELECT run, count(*) FROM estimate_rows GROUP BY 1 ORDER BY 2 DESC"
    return [msgspec.structs.replace(runs[run], users=users) for run, users in study.connection.execute(query)]


def start_prediction(study: Study, prediction: Prediction, only: Ints | None = None) -> int:
    """Clear the estimates of everyone, or of `only` some keys. Returns the number of the new run."""
    with study.transaction():
        where, keys = ("", []) if only is None else (f"WHERE user {AMONG}", [as_list(only)])
        study.connection.execute(f"DELETE FROM estimate_rows {where}", keys)
        study.connection.execute("DELETE FROM results WHERE name = ?", (_CODED_SCORES,))
        runs = [] if only is None else _runs(study)
        _save_result(study, PREDICTIONS, [*runs, prediction])
    return len(runs)


def add_estimates(study: Study, rows: "pd.DataFrame", run: int = 0) -> None:
    """`rows` has keys in `user`, and the columns of `predict`."""
    study.append_rows("estimate_rows", rows.assign(run=run))


def replace_local_words(study: Study, rows: "pd.DataFrame") -> None:
    with study.transaction():
        study.connection.execute("DELETE FROM local_words")
        study.append_rows("local_words", rows)


def _runs(study: Study) -> list[Prediction]:
    return msgspec.json.decode(_result(study, PREDICTIONS) or "[]", type=list[Prediction])


def _result(study: Study, name: str) -> str | None:
    return study.value("SELECT value FROM results WHERE name = ?", name)  # type: ignore[no-any-return]


def _save_result(study: Study, name: str, value: Any) -> None:
    with study.transaction():
        study.connection.execute(
            "REPLACE INTO results VALUES (?, ?)", (name, msgspec.json.encode(value).decode())
        )
