"""Where a person or a language model thinks that users live."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.study.file import Study

FROM_TABLE = ""
"""The model of a guess that was loaded with `--guesses`."""


class StoredGuesses(NamedTuple):
    keys: Ints
    place: list[str]
    """Text for the geocoder."""
    confidence: Floats
    """As the guesser stated it, or NaN."""
    is_check: Bools
    """It was made with the user's known town hidden, so it measures the guesser and is never evidence."""
    guesser: Ints
    """0 for a table, and from 1 up for each model. A check says nothing of another guesser."""


class Question(NamedTuple):
    key: int
    is_check: bool = False
    hidden_town: int | None = None
    """Of a check, as a GeoNames id."""


def stored_guesses(study: Study) -> StoredGuesses:
    """Every check, and for each user one other guess: a table's, or else the latest model's. By key."""
    rows = study.connection.execute(
        """SELECT user, place, confidence, is_check, model FROM (
            SELECT *, row_number() OVER (PARTITION BY user, is_check ORDER BY model <> '', row DESC) AS rank
            FROM guess_facts WHERE place <> '' AND user IN (SELECT user FROM user_rows WHERE estimable)
        ) WHERE is_check OR rank = 1 ORDER BY user, is_check, model"""
    ).fetchall()
    keys, places, confidences, checks, models = zip(*rows, strict=True) if rows else [()] * 5
    numbers = {model: number for number, model in enumerate(sorted({FROM_TABLE, *models}))}
    return StoredGuesses(
        np.array(keys, np.int64),
        list(places),
        np.array(confidences, float),
        np.array(checks, bool),
        np.array([numbers[model] for model in models], np.int64),
    )


def save_table_guesses(study: Study, guesses: Iterable[tuple[int, str, float]]) -> None:
    """Each key, place and confidence replaces what an earlier table said of that user."""
    with study.transaction():
        changed = study.connection.executemany(
            """INSERT INTO guess_facts VALUES (NULL, '', ?, 0, NULL, ?, ?) ON CONFLICT (model, user, is_check)
            DO UPDATE SET place = excluded.place, confidence = excluded.confidence
            WHERE (place, confidence) IS NOT (excluded.place, excluded.confidence)""",
            guesses,
        )
        if changed.rowcount > 0:
            study.settings.revision += 1
            _outdate_estimates(study)


def save_plan(study: Study, model: str, questions: Iterable[Question], note: str, prompt: str) -> None:
    """These take the place of all questions that are still open."""
    with study.transaction():
        study.connection.execute("DELETE FROM guess_facts WHERE place IS NULL")
        rows = ((model, *question) for question in questions)
        study.connection.executemany("INSERT INTO guess_facts VALUES (NULL, ?, ?, ?, ?, NULL, NULL)", rows)
        study.settings.ask_plan = (model, study.settings.revision, note)
        study.settings.prompts |= {model: prompt}


def planned_note(study: Study, model: str) -> str | None:
    """What the model is told of the corpus, or None unless the plan is for it and for the present facts."""
    planned_model, revision, note = study.settings.ask_plan
    return note if (planned_model, revision) == (model, study.settings.revision) else None


def questions_for(study: Study, model: str, answered: bool) -> list[Question]:
    query = """SELECT user, is_check, hidden_town FROM guess_facts
        WHERE model = ? AND (place NOT NULL) = ? ORDER BY row"""
    return list(map(Question._make, study.connection.execute(query, (model, answered))))


def save_answer(study: Study, model: str, question: Question, place: str, confidence: float | None) -> None:
    with study.transaction():
        study.connection.execute(
            "UPDATE guess_facts SET place = ?, confidence = ? WHERE (model, user, is_check) = (?, ?, ?)",
            (place, confidence, model, question.key, question.is_check),
        )
        if place:
            _outdate_estimates(study)


def guessers(study: Study) -> list[str]:
    """The models that have answered, and `FROM_TABLE` if any guess was loaded."""
    query = "SELECT DISTINCT model FROM guess_facts WHERE place <> '' ORDER BY 1"
    return [model for (model,) in study.connection.execute(query)]


def _outdate_estimates(study: Study) -> None:
    study.clear_answers()
    study.settings.needs_places = True
