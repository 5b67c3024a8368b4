"""How the sample compares with the population, by region or country and by size of town."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geoloc.features.residents import own_population
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.areas.counts import content_of
from geoloc.reporting.figures.charts import paired_bars
from geoloc.reporting.page import Block, Chart, Columns, Section, Table, count, percent, whole_percent
from geoloc.reporting.sections.sample import PLURALS, Sample, share_to_move

_ROWS = 12
_TOWN_SIZES = {
    "Under 10,000": 0,
    "10,000 to 49,999": 10_000,
    "50,000 to 249,999": 50_000,
    "250,000 to 999,999": 250_000,
    "1 million or more": 1_000_000,
}


def against_population(sample: Sample) -> Section | None:
    rows = sample.areas(sample.level)
    rows = rows[sample.people[rows["area"]] > 0]
    if rows.empty:
        return None
    if sample.country < 0:
        # A study of a few countries would learn nothing from a comparison with the whole world.
        countries, total, people = rows["area"], rows["users"].sum(), sample.people[rows["area"]].sum()
        where = f"the {len(rows)} countries that have enough users to show"
    else:
        countries, people = [sample.country], sample.people.sum()
        total = sample.areas("country")["users"].iloc[0]
        where = f"its main country, {boundaries('country').name[sample.country]}"
    by_area = _compared(rows["name"], rows["users"], total, sample.people[rows["area"]] / people)
    if sample.level == "region":
        by_area.insert(0, "iso_code", rows["iso_code"].to_numpy())
    to_move = share_to_move(by_area["sample"] - by_area["population"])
    blocks: list[Block] = [
        f"The sample is set against the {'population' if sample.has_census else 'townspeople'} of {where}. "
        f"At least {whole_percent(to_move)} of the users would have to move to another {sample.level} for "
        "the two to match. A ratio above 1 means more users than the population would give."
    ]
    largest = by_area.loc[by_area[["sample", "population"]].max(axis=1).nlargest(_ROWS).index.sort_values()]
    largest_areas = f"the largest {PLURALS[sample.level]} that have enough users to show"
    blocks += _shown(f"sample-by-{sample.level}", largest_areas, sample.level.capitalize(), largest)
    if len(by_size := _by_size_of_town(sample, countries)):
        blocks += _shown("sample-by-town-size", "towns of each size", "Town size", by_size)
        blocks.append("Sizes are those of GeoNames' towns. People in the countryside are in none of them.")
    return Section("population", "How the sample compares with the population", blocks)


def _by_size_of_town(sample: Sample, countries: ArrayLike) -> pd.DataFrame:
    places = gazetteer()
    size = np.digitize(places.population[places.parent], list(_TOWN_SIZES.values())[1:])
    size[~np.isin(places.country, countries)] = -1
    by_town = sample.counts.residence.counted(None, None, sample.min_confidence)[1]
    chances = by_town.merged(np.append(size, -1), len(_TOWN_SIZES))
    disclosure = sample.counts.disclosure.about("sizes", sample.min_confidence, content_of(chances))
    users = pd.Series(disclosure.shown(chances.sums()[:-1]))
    people = np.bincount(size[size >= 0], own_population()[size >= 0], len(_TOWN_SIZES))
    table = _compared(pd.Series(list(_TOWN_SIZES)), users, users.sum(), people / people.sum())
    return table.dropna(subset="users")


def _compared(names: pd.Series, users: pd.Series, total: float, people_share: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"name": names, "users": users, "sample": users / total, "population": people_share})
    return table.assign(ratio=table["sample"] / table["population"]).reset_index(drop=True)


def _shown(name: str, groups: str, heading: str, table: pd.DataFrame) -> list[Block]:
    columns: Columns = {
        **({"iso_code": "ISO code"} if "iso_code" in table else {}),
        "name": heading,
        "users": ("Users", count),
        "sample": ("Sample", percent),
        "population": ("People", percent),
        "ratio": ("Ratio", "{:.2f}".format),
    }
    figure = paired_bars(
        table["name"].tolist(), {"Sample": table["sample"], "Population": table["population"]}
    )
    return [
        Chart(name, f"Shares of the sample and of the population, for {groups}.", figure, half=True),
        Table(name, f"The sample against the population, for {groups}.", table, columns, half=True),
    ]
