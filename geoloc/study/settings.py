"""What a study remembers about itself. Each attribute is a row of the `settings` table."""

import sqlite3
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

Value = TypeVar("Value")
HomesFrom = Literal["geotags", "profiles", "both"]
"""The values of `--home-source`."""


class HomeRules(Struct, frozen=True):
    source: HomesFrom | None = None
    """None: geotags and imported homes, or profiles where the study has neither."""
    min_geotags: int = 3
    max_spread_miles: float = 50.0


class _Setting(Generic[Value]):
    def __init__(self, kind: Any, default: Value) -> None:
        self._kind, self._default = kind, default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, settings: "Settings", owner: type) -> Value:
        query = "SELECT value FROM settings WHERE name = ?"
        row = settings.connection.execute(query, (self._name,)).fetchone()
        return msgspec.json.decode(row[0], type=self._kind, strict=False) if row else self._default

    def __set__(self, settings: "Settings", value: Value) -> None:
        row = (self._name, msgspec.json.encode(value, enc_hook=lambda number: number.item()).decode())
        settings.connection.execute("REPLACE INTO settings VALUES (?, ?)", row)


class Settings:
    salt = _Setting(str, "")
    """A secret of this study alone, in hexadecimal."""
    name_salt = _Setting(str, "")
    """For the hashes of display names that serve as ids."""
    revision = _Setting(int, 0)
    """Goes up whenever the facts change."""
    unfinished = _Setting(bool, False)
    """True from the first change of a load until all that follows from it is stored."""
    needs_vacuum = _Setting(bool, False)
    """Something was erased, and the file has not been rewritten since."""
    is_temporary = _Setting(bool, False)
    """`locate` will remove the study, so nothing is stored that only its views would show."""
    needs_places = _Setting(bool, False)
    """The study was migrated or got guesses, and `user_places` is yet to be made."""
    merged_row = _Setting(int, 0)
    """Posts after this row may still be repeats."""
    simulated = _Setting(bool, False)

    filters = _Setting[dict[str, Any]](dict, {})
    geocoder = _Setting[dict[str, Any]](dict, {})
    home_rules = _Setting(HomeRules, HomeRules())
    """The options of `etl`."""

    home_source = _Setting[HomesFrom](HomesFrom, "geotags")
    """The source that was used."""
    ask_plan = _Setting[tuple[str, int, str]](tuple[str, int, str], ("", 0, ""))
    """For which model and revision `ask` chose its questions, and its note on where authors live."""
    prompts = _Setting[dict[str, str]](dict, {})
    """The instructions that each model was given."""
    totals = _Setting[dict[str, int]](dict, {})

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
