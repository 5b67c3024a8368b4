"""What a second reader added: a sample that a person coded, and the guesses of a person or a model."""

import msgspec
import pandas as pd

from geoloc.reporting.page import Block, Columns, Heading, Section, Table, count, whole_percent
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.study.estimates import stored_coded_scores
from geoloc.study.file import Study
from geoloc.study.guesses import FROM_TABLE, guessers


def coded_sample(study: Study) -> Section | None:
    if not (scores := [each for each in stored_coded_scores(study) if each.answered >= MIN_USERS_SHOWN]):
        return None
    columns: Columns = {
        "source": "Located by",
        "level": "Level",
        "users": ("Coded", count),
        "answered": ("Answered", count),
        "accuracy": ("Right", whole_percent),
        "low": ("95% interval, from", whole_percent),
        "high": ("to", whole_percent),
    }
    text = (
        "A sample of authors was placed independently, and the places in this report were compared with that "
        "coding. Authors whom the coder could not place are left out, and they may be the hardest."
    )
    caption = "The share of answers that agree with the coding. A town is right within 25 miles."
    table = Table("coded-scores", caption, pd.DataFrame(msgspec.to_builtins(scores)), columns)
    return Section("coded", "Accuracy on a coded sample", [text, table])


def how_guesses_were_made(study: Study) -> list[Block]:
    """For the Methods."""
    blocks: list[Block] = []
    for model in guessers(study):
        if model == FROM_TABLE:
            blocks.append("Guesses of where some authors live were loaded from a table, as further evidence.")
            continue
        name = model.rpartition("/")[2] if model.startswith("/") else model  # It may be a file's path.
        blocks += [
            f"The language model {name} read the location string, bio, language, time zone and a few posts "
            "of authors who had no town, and of some whose known town was hidden as a check. Its guesses are "
            "model-labelled, and served as further evidence. Its prompt was:",
            f"“{study.settings.prompts[model]}”",
        ]
    return [Heading("Guesses"), *blocks] if blocks else []
