"""The most local words, and where their users are."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from geoloc.arrays import Ints
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.charts import FULL_INCHES, WARM
from geoloc.reporting.located import Located
from geoloc.reporting.maps import Frame, draw_dots
from geoloc.reporting.page import Block, Chart, Columns, Section, Table, count
from geoloc.reporting.posts import read_posts
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.schemas.study import Study

MOST_POSTS = 1_000_000
_LISTED, _MAPPED, _ACROSS = 15, 9, 3
_CELL_DEGREES = 2


def local_words(study: Study, keys: Ints, located: Located, frame: Frame | None) -> Section | None:
    query = "SELECT word, geonames_id, users, c, alpha FROM local_words WHERE users >= ? ORDER BY score DESC"
    rows = study.connection.execute(query, (MIN_USERS_SHOWN,)).fetchmany(_LISTED)
    if not rows:
        return None
    words = pd.DataFrame(rows, columns=["word", "geonames_id", "users", "c", "alpha"])
    # The fitted centre can be one prolific user's home, so its town stands for it.
    towns = gazetteer().describe(gazetteer().find(words["geonames_id"].to_numpy()))
    words["town"] = towns["name"] + (", " + towns["region_name"].fillna(towns["country_name"]))
    words[["lat", "lon"]] = towns[["lat", "lon"]]

    blocks: list[Block] = [
        "A word is local when its use falls away from a centre as C / d^α, with d "
        "in miles (Cheng, Caverlee and "
        "Lee 2010). The larger α is, the tighter the word."
    ]
    if frame is not None:
        mapped = words[frame.holds(words["lat"].to_numpy(), words["lon"].to_numpy())].head(_MAPPED)
        if len(mapped):
            blocks.append(_maps(study, keys, located, frame, mapped))
    columns: Columns = {
        "word": "Word",
        "town": "Centre",
        "users": ("Users", count),
        "c": ("C", "{:.3g}".format),
        "alpha": ("α", "{:.2f}".format),
    }
    blocks.append(Table("local-words", "The most local words.", words, columns))
    return Section("words", "Local words", blocks)


def _maps(study: Study, keys: Ints, located: Located, frame: Frame, words: pd.DataFrame) -> Chart:
    posts = read_posts(study, keys, [[word] for word in words["word"]], MOST_POSTS)
    rows = -(-len(words) // _ACROSS)
    map_inches = FULL_INCHES / _ACROSS * frame.height_per_width
    figure = Figure((FULL_INCHES, rows * (map_inches + 0.3)))
    for at, word in enumerate(words.itertuples()):
        left, bottom = at % _ACROSS / _ACROSS, 1 - (at // _ACROSS + 1) / rows
        axes = figure.add_axes(
            (left + 0.005, bottom, 1 / _ACROSS - 0.01, map_inches / (map_inches + 0.3) / rows)
        )
        frame.draw_land(axes, 210)
        cells = word_cells(located.town[np.unique(posts.user[posts.has_term[:, at]])])
        if len(cells):
            draw_dots(axes, frame, cells, 260 / cells["users"].max())
        axes.plot(frame.x(np.array(word.lon)), word.lat, "+", color=WARM, markersize=9, markeredgewidth=1.5)
        title = f"{word.word} · {word.town}"
        axes.set_title(title if len(title) < 46 else title[:44] + "…", loc="left", size=9, pad=2)
    sample = f", in a sample of {len(posts.user):,} posts" if posts.is_sample else ""
    caption = (
        f"Each word's centre (+), and circles where at least {MIN_USERS_SHOWN} of "
        "its users live within a cell "
        f"of {_CELL_DEGREES} degrees{sample}. Each map has its own scale of circles."
    )
    return Chart("word-maps", caption, figure)


def word_cells(towns: Ints) -> pd.DataFrame:
    """The grid cells that hold enough of these users' towns, each at its own centre."""
    places, towns = gazetteer(), towns[towns >= 0]
    grid = [places.lat[towns] // _CELL_DEGREES, places.lon[towns] // _CELL_DEGREES]
    cells = pd.Series(towns).groupby(grid).size()
    cells = cells[cells >= MIN_USERS_SHOWN]
    lat, lon = ((cells.index.get_level_values(level) + 0.5) * _CELL_DEGREES for level in (0, 1))
    return pd.DataFrame({"lat": lat, "lon": lon, "users": cells.to_numpy()})
