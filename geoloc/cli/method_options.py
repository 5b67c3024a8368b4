"""The options that `estimate` and `predict` share."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from geoloc.cli.options import (
    Keywords,
    Scheduler,
    Seed,
    Texts,
    flag,
    given,
    option,
    pairs,
)


def tuning(
    locate_contacts: Annotated[
        Literal["homes", "profiles"],
        Option(help="Place contacts at their known home first, or by profile alone as McGee et al. did."),
    ] = "homes",
    triangles: Annotated[
        bool, flag("--triangles", "Give the tie-strength tree shared contacts too.")
    ] = False,
    local_words: Annotated[
        Path | None, option("FILE", "Your own local words for the words methods, one a line.")
    ] = None,
    settings: Annotated[
        Texts, option("NAME=VALUE", "A parameter of a method, such as quantiles=5. Repeatable.", "--set")
    ] = None,
    without: Annotated[
        Texts, option("EVIDENCE", "Leave out a kind of evidence, such as profile, bio or words. Repeatable.")
    ] = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, option("N", "Share the work among N processes. Default: one, on every core.", min=1)
    ] = None,
    scheduler: Scheduler = None,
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
