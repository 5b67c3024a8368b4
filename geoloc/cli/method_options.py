"""The options that `estimate` and `predict` share."""

import json
from pathlib import Path
from typing import Any, Literal

from typer import Option

from geoloc.cli.options import SCHEDULER, SEED, Keywords, Texts, flag, given, option, pairs


def tuning(
    locate_contacts: Literal["homes", "profiles"] = Option(
        "homes", help="Place contacts at their known home first, or by profile alone as McGee et al. did."
    ),
    triangles: bool = flag("--triangles", "Give the tie-strength tree shared contacts too."),
    local_words: Path | None = option("FILE", "Your own local words for the words methods, one a line."),
    settings: Texts = option(
        "NAME=VALUE", "A parameter of a method, such as quantiles=5. Repeatable.", "--set"
    ),
    without: Texts = option(
        "EVIDENCE", "Leave out a kind of evidence, such as profile, bio or words. Repeatable."
    ),
    seed: int = SEED,
    workers: int | None = option(
        "N", "Share the work among N processes. Default: one, on every core.", min=1
    ),
    scheduler: str | None = SCHEDULER,
) -> Keywords:
    """The keywords of `geoloc.estimate` and `geoloc.predict`."""
    keywords = given(locals(), "triangles", "local_words", "settings")
    parameters = given({"triangles": triangles or None, "words": local_words})
    for name, value in pairs(settings, "--set takes NAME=VALUE").items():
        parameters[name.replace("-", "_")] = _typed(value)
    return keywords | {"parameters": parameters}


def _typed(value: str) -> Any:
    """A number, true or false, or else the text itself."""
    try:
        return json.loads(value.lower())
    except ValueError:
        return value
