"""The most local words, and where their users are."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib.figure import Figure

from geoloc.arrays import Ints
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.areas.disclosure import Disclosure
from geoloc.reporting.areas.located import Standing
from geoloc.reporting.figures.charts import FULL_INCHES, WARM
from geoloc.reporting.figures.maps import draw_circles, map_sheet
from geoloc.reporting.figures.views import View, choose_view
from geoloc.reporting.page import Block, Chart, Columns, Section, Table, about
from geoloc.reporting.sections.sample import Sample
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.study.activity import term_users
from geoloc.study.file import Study
from geoloc.study.provenance import most_local_words
from geoloc.terms import Terms

MOST_POSTS = 1_000_000
_CONSIDERED, _LISTED, _TRIED, _MAPPED = 40, 15, 14, 9
"""How many words are read from the study, put in the table, looked for in the posts, and mapped."""
_ACROSS = 3
_CELL_DEGREES, _CELLS_ACROSS = (0.25, 0.5, 1, 2, 5), 25


def local_words(study: Study, keys: Ints, sample: Sample) -> Section | None:
    rows = most_local_words(study, MIN_USERS_SHOWN, _CONSIDERED)
    if not rows:
        return None
    words = pd.DataFrame(rows, columns=["word", "geonames_id", "users", "c", "alpha"])
    # The fitted centre can be one prolific user's home, so its town stands for it, or else its region.
    towns = gazetteer().find(words.pop("geonames_id").to_numpy())
    centres, named = gazetteer().describe(towns), pd.Series(towns).isin(sample.areas("town")["area"])
    region = centres["region_name"].fillna(centres["country_name"])
    words["centre"] = (centres["name"] + ", " + region).where(named, region)
    words[["lat", "lon"]] = centres[["lat", "lon"]].where(named, axis="index")

    columns: Columns = {
        "word": "Word",
        "centre": "Centre",
        "users": ("Users, about", about),
        "c": ("C", "{:.3g}".format),
        "alpha": ("α", "{:.2f}".format),
    }
    caption = "The most local words. Where the town at the centre has too few users, its region is given."
    blocks: list[Block] = [
        "A word is local when its use falls away from a centre as C·d⁻ᵅ, with d in miles (Cheng, Caverlee "
        "and Lee 2010). The larger α is, the tighter the word.",
        *_maps(study, keys, sample, words),
        Table("local-words", caption, words.head(_LISTED), columns),
    ]
    return Section("words", "Local words", blocks)


def _maps(study: Study, keys: Ints, sample: Sample, words: pd.DataFrame) -> list[Block]:
    towns, counts = sample.areas("town"), sample.counts
    if towns.empty:
        return []
    view = choose_view(shapely.points(towns[["lon", "lat"]].to_numpy(float)), towns["users"].to_numpy())
    # Each centre's best word first, or one large town would fill every map.
    words = words.iloc[np.argsort(words.groupby("centre").cumcount().to_numpy(), kind="stable")].head(_TRIED)
    writers, is_sample = term_users(study, keys, [Terms([word]) for word in words["word"]], MOST_POSTS)
    # Known homes only: an estimate may rest on these very words.
    home_town = np.where(
        counts.residence.standing == Standing.KNOWN, counts.residence.places.area["town"], -1
    )
    if view.insets:
        home_town[gazetteer().country[home_town] != view.country] = -1
    widest = np.degrees(view.box[2] - view.box[0]) / _CELLS_ACROSS
    degrees = min(_CELL_DEGREES, key=lambda degrees: abs(degrees - widest))
    maps = [
        (word, cells)
        for word, users in zip(words.itertuples(), writers, strict=True)
        if len(cells := word_cells(users, home_town, degrees, counts.disclosure.about(word.word)))
    ]
    if not maps:
        return []
    posts = f", in a sample of {MOST_POSTS:,} posts" if is_sample else ""
    caption = (
        f"Each word's centre (+), and a circle for each cell of {degrees}° where at least "
        f"{MIN_USERS_SHOWN} of its users have a known home{posts}. Each map has its own scale of circles."
    )
    return [Chart("word-maps", caption, _draw(view, maps[:_MAPPED]))]


def _draw(view: View, maps: list[tuple[Any, pd.DataFrame]]) -> Figure:
    sheet, base = map_sheet(view, FULL_INCHES, len(maps), _ACROSS)
    for axes, (word, cells) in zip(sheet.panels, maps, strict=True):
        base.draw_borders(axes, regions=True, width=0.3)
        sizes = 260 * cells["users"].to_numpy() / cells["users"].max()
        draw_circles(axes, view.project(cells[["lon", "lat"]].to_numpy()), sizes)
        x, y = view.project(np.array([[word.lon, word.lat]])).T
        axes.plot(x, y, "+", color=WARM, markersize=9, markeredgewidth=1.5)
        title = f"{word.word} · {word.centre}"
        axes.set_title(title if len(title) < 46 else title[:44] + "…", loc="left", size=9, pad=3)
    return sheet.figure


def word_cells(users: Ints, home_town: Ints, degrees: float, disclosure: Disclosure) -> pd.DataFrame:
    """The grid cells that hold the homes of enough of these users, each at its own centre."""
    places, users = gazetteer(), users[home_town[users] >= 0]
    points = np.c_[places.lat[home_town[users]], places.lon[home_town[users]]]
    cell_of_user = np.full(len(home_town), -1)
    cells, cell_of_user[users] = np.unique(points // degrees, axis=0, return_inverse=True)
    table = pd.DataFrame((cells + 0.5) * degrees, columns=["lat", "lon"])
    return table.assign(users=disclosure.count(cell_of_user, len(cells))).dropna()
