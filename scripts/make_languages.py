"""Write geoloc/places/data/languages.tsv.gz: the share of each country's users who write in each language.

The source is Unicode CLDR, through Babel. Run `python -m scripts.make_languages` after upgrading that.
"""

from collections import defaultdict

from babel import Locale
from babel.core import get_global

from scripts.package_data import write_rows

# CLDR counts everyone who can speak a language. Few post in a second one, so small shares are made smaller.
EXPONENT = 2
UNOFFICIAL = 0.3
ENGLISH_ANYWHERE = 0.1
LEAST_SHARE = 0.002
OTHER_CODES = {"id": "in", "he": "iw", "fil": "tl", "nb": "no"}


def main() -> None:
    shares: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for country, languages in sorted(get_global("territory_languages").items()):
        weights: defaultdict[str, float] = defaultdict(float)
        for code, facts in languages.items():
            weight = (facts["population_percent"] / 100) ** EXPONENT
            language = "nb" if code == "no" else code.partition("_")[0]
            weights[language] += weight * (1 if facts["official_status"] else UNOFFICIAL)
        weights["en"] += ENGLISH_ANYWHERE * sum(weights.values())
        for language, weight in weights.items():
            if weight and (share := weight / sum(weights.values())) >= LEAST_SHARE:
                shares[language][country] = round(share, 3)
    english, rows = Locale("en").languages, []
    for language, countries in sorted(shares.items()):
        names = [language, OTHER_CODES.get(language), english.get(language, "").lower()]
        if language != "und":
            rows.append(
                [",".join(filter(None, names)), *(cell for pair in countries.items() for cell in pair)]
            )
    write_rows("languages.tsv.gz", rows)


if __name__ == "__main__":
    main()
