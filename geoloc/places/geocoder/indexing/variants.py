"""The other ways in which people write a name."""

import re
from collections.abc import Iterator

from geoloc.places.geocoder.spelling import fold
from geoloc.places.sources import phrases, read_vocabulary

_UMLAUTS = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ø": "oe", "å": "aa"}
)
_BREAK = re.compile(r"[ -]+")
_RUSSIAN_WORD = re.compile("[А-Яа-я-]{5,}")
_RIVER = re.compile(r" am (\w)\w+$")
_INVERTED_TITLE = re.compile(r".* (?:de|of)")
_ASIDE = re.compile(r"\s*[(\[,/].*")


class Variants:
    """The rules of the `spelling` table in vocabulary/words.toml."""

    def __init__(self) -> None:
        rules = read_vocabulary("words")["spelling"]
        groups = [group.split("=") for group in phrases(rules["interchangeable"])]
        self._swaps: dict[str, list[str]] = {}
        for first, *others in groups:
            self._swaps.setdefault(first, []).extend(others)

        self._arabic_letters = [group.split("=") for group in phrases(rules["arabic_letters"])]

        def any_of(name: str) -> str:
            return "|".join(map(re.escape, sorted(phrases(rules[name]), key=len, reverse=True)))

        self._article = re.compile(rf"^(?:{any_of('arabic_articles')})[ -]")
        self._tail = re.compile(rf"[ -](?:{any_of('joiners')})[ -].+", re.IGNORECASE)
        self._town_title, self._area_title = (
            re.compile(
                rf"^(?:{any_of(f'{kind}_titles')})[ -](?:(?:{any_of('joiners')})[ -])?"
                rf"|[ -](?:{any_of(f'{kind}_titles')})'?$"
                rf"|^(?:{any_of(f'{kind}_prefixes')})|(?<=..)(?:{any_of(f'{kind}_suffixes')})$",
                re.IGNORECASE,
            )
            for kind in ("town", "area")
        )

    def respellings(self, name: str) -> Iterator[str]:
        """The same name spelled otherwise: "Ft. Worth", "Duesseldorf", "Offenbach a.M."."""
        if not name.isascii() and (plain := name.translate(_UMLAUTS)) != name:
            yield plain
        if " am " in name and (initialled := _RIVER.sub(r" a.\1.", name)) != name:
            yield initialled
        if name.startswith("Mc"):
            yield f"Mc {name[2:]}"
        words = _BREAK.split(name.lower().replace(".", ""))
        if len(words) > 1:
            for at, word in enumerate(words):
                for swap in self._swaps.get(word, ()):
                    yield " ".join([*words[:at], swap, *words[at + 1 :]])

    def romanisations(self, name: str) -> list[str]:
        """An Arabic name with up to two of its sounds spelled otherwise, and with each article or none."""
        spellings = {self._article.sub("", re.sub("[^a-z -]", "", fold(name)))}
        for _ in range(2):
            spellings |= {
                re.sub(letters, other, spelling)
                for spelling in spellings
                for letters, *others in self._arabic_letters
                for other in others
            }
        return [article + each for each in sorted(spellings) for article in ("", "al ", "el ", "al", "el")]

    def inflections(self, name: str) -> list[str]:
        """A Russian name as it stands after "in" and "from"."""
        if not _RUSSIAN_WORD.fullmatch(name):
            return []
        if name[-1] in "аяь":
            return [name[:-1] + ending for ending in "еиы"]
        return [] if name[-1] in "еиоуыэюй" else [name + ending for ending in "еа"]

    def uninverted(self, name: str) -> str:
        """ISO's "Madrid, Comunidad de" as people write it."""
        own, _, title = name.partition(", ")
        return f"{title} {own}" if _INVERTED_TITLE.fullmatch(title) else name

    def run_together(self, name: str) -> str:
        """The name as in a hashtag."""
        return _BREAK.sub("", name.replace(".", ""))

    def short_town_name(self, name: str) -> str:
        """Newcastle without "upon Tyne", and Cebu without "City"."""
        return self._tail.sub("", self._town_title.sub("", _ASIDE.sub("", name)))

    def short_area_name(self, name: str) -> str:
        """An area's name without "Province of", "County" or "県"."""
        return self._area_title.sub("", _ASIDE.sub("", name))
