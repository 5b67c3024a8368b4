"""`ask`: a language model's guesses for the authors whom geoloc cannot place."""

import json
import logging
from collections import Counter
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from geoloc.api.estimated import ensure_estimates
from geoloc.api.opening import ensure_places, open_study
from geoloc.asking import prompt
from geoloc.asking.questions import questions, shown, where_others_live
from geoloc.crawler.chat import Chat
from geoloc.crawler.options import address, check_least
from geoloc.crawler.settings import Patience
from geoloc.errors import ServiceError, UsageError
from geoloc.study import guesses
from geoloc.study.authors import POSTS_SHOWN, authors, profile_handles, writings
from geoloc.study.guesses import Question

log = logging.getLogger(__name__)

_BYTES_A_TOKEN = 4
_USELESS_ANSWERS = 20
"""So many refusals and broken answers before a sound one show that the model cannot do the job."""


def ask(
    db: str | PathLike[str],
    server: str,
    model: str,
    *,
    max_users: int | None = None,
    dry_run: bool = False,
    concurrency: int = 4,
    timeout: float = 300,
) -> pd.DataFrame:
    """Ask a language model where the unplaced authors live, and keep its guesses for `predict`.

    `server` speaks OpenAI's chat completions, and its key is read from $GEOLOC_ASK_KEY. Some authors whose
    town is known are asked about too, with it hidden, as checks. `max_users` limits both kinds together,
    over all runs. Run again, it resumes, and asks about nobody twice.

    Returns one row: this run's `requests`, of which some are `checks`, and about how many `tokens` they
    hold; its `answers` by kind; and its `retries` by reason. `dry_run` sends nothing, and gives an `example`.
    """
    chat = chat_with(server, model, concurrency, timeout)
    check_least(1, max_users=max_users)
    asked, others = _plan(db, model, max_users, dry_run)
    with open_study(db) as study:
        handles = profile_handles(study)
        read = writings(study, np.array([question.key for question in asked], np.int64))
    records = [shown(writing, each.hidden_town, handles) for each, writing in zip(asked, read, strict=True)]
    builders = [partial(prompt.request_body, model, record, others) for record in records]
    size = sum(len(message["content"].encode()) for build in builders for message in build()["messages"])
    summary: dict[str, Any] = {
        "requests": len(asked),
        "checks": sum(question.is_check for question in asked),
        "tokens": size // _BYTES_A_TOKEN,
    }
    if asked and chat.is_remote:
        log.warning(
            f"The location string, bio, language, time zone and up to {POSTS_SHOWN} posts of {len(asked):,} "
            f"author(s) {'would' if dry_run else 'will'} leave this machine for {chat.url.host}. Ids, own "
            "handles, links, points and phone numbers are taken out, but their words can identify them."
        )
    if dry_run:
        return pd.DataFrame([summary | {"example": builders[0]() if asked else None}])

    answers = Counter[str]()

    def keep(question: Question, words: str | None) -> None:
        answer = prompt.read_answer(words) if words else None
        place = answer.place.strip() if answer else ""
        answers["placed" if place else "no clue" if answer else "broken" if words else "refused"] += 1
        guesses.save_answer(study, model, question, place, answer.confidence if answer else None)
        if answers.total() == answers["broken"] + answers["refused"] >= _USELESS_ANSWERS:
            raise ServiceError(
                f"The first {answers.total()} answers of {model} were refusals or not in the form asked for, "
                f"such as {json.dumps(words)[:100]}: try another model."
            )

    with open_study(db, write=True) as study:
        retries = chat.ask((build, partial(keep, each)) for build, each in zip(builders, asked, strict=True))
        ensure_places(study)
        study.record_run("ask", {"requests": len(asked)})
    return pd.DataFrame([summary | {"answers": dict(answers), "retries": retries}])


def chat_with(server: str | None, model: str | None, concurrency: int = 4, timeout: float = 300) -> Chat:
    """Refuses options that cannot work, before anything is done."""
    if not (server and model and model.strip()):
        raise UsageError("Asking needs both the address of a server and the name of a --model on it.")
    check_least(1, concurrency=concurrency)
    check_least(0.01, timeout=timeout)
    if "://" not in server:
        raise UsageError(f"The server's address starts with http:// or https://, as in http://{server}.")
    return Chat(address("The server", server), concurrency, Patience(timeout_seconds=timeout))


def _plan(db: str | PathLike[str], model: str, most: int | None, dry_run: bool) -> tuple[list[Question], str]:
    """The questions that are still open, and the note on where other authors live.

    They are chosen once for the study's facts, since the answers themselves change who is unplaced.
    """
    with open_study(db) as study:
        others = guesses.planned_note(study, model)
        answered = guesses.questions_for(study, model, answered=True)
        waiting = guesses.questions_for(study, model, answered=False)
    if others is None:
        ensure_estimates(db)
        with open_study(db, write=True) as study:
            everyone = authors(study)
            waiting, others = questions(everyone, answered), where_others_live(everyone)
            if not dry_run:
                guesses.save_plan(study, model, waiting, others, prompt.INSTRUCTIONS)
    return waiting[: None if most is None else max(0, most - len(answered))], others
