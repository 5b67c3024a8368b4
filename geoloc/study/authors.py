"""The authors whom a person or a language model may be asked to place, and what they wrote."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from geoloc.arrays import Ints
from geoloc.study.columns import AMONG, as_list, read_array
from geoloc.study.file import Study
from geoloc.study.places import user_place_table

POSTS_SHOWN = 5


class Writing(NamedTuple):
    """A text that the study lacks is empty."""

    user_id: str
    handle: str
    location: str
    bio: str
    time_zone: str
    language: str
    posts: list[str]


def authors(study: Study) -> pd.DataFrame:
    """By key, the public accounts that posted, or all of them in a study of profiles.

    Beside the columns of `user_places`: the `characters` that there are to read, whether there are any
    apart from the location string (`has_words`), and whether the town `is_known`: clearly stated, or a home.
    """
    query = """
        SELECT user, ifnull(written, 0) + length(ifnull(bio, '')) AS words,
            length(ifnull(location, '')) AS stated
        FROM user_rows LEFT JOIN profiles USING (user)
        LEFT JOIN (SELECT user, total(length(text)) AS written FROM post_facts GROUP BY user) USING (user)
        WHERE estimable AND NOT ifnull(protected, 0)
            AND (written NOT NULL OR NOT EXISTS (SELECT 1 FROM post_facts))
        ORDER BY user"""
    rows = read_array(study.connection.execute(query), "i8,f8,f8")
    places = user_place_table(study, rows["user"]).set_axis(rows["user"])
    corpus, words = study.corpus().settled(), rows["words"]
    is_known = np.isin(rows["user"], corpus.keys[corpus.states_a_town | corpus.has_observed_home])
    return places.assign(characters=words + rows["stated"], has_words=words > 0, is_known=is_known)


def writings(study: Study, keys: Ints) -> list[Writing]:
    """With each author's longest posts, and the language of the longest."""
    posts, languages = defaultdict(list), dict[int, str]()
    query = f"""
        SELECT user, text, lang FROM (
            SELECT user, text, max(lang) AS lang,
                row_number() OVER (PARTITION BY user ORDER BY length(text) DESC, text) AS rank
            FROM post_facts WHERE text <> '' AND user {AMONG} GROUP BY user, text
        ) WHERE rank <= {POSTS_SHOWN} ORDER BY rank"""
    for key, text, language in study.connection.execute(query, [as_list(keys)]):
        posts[key].append(text)
        languages[key] = languages.get(key) or language or ""
    query = f"SELECT user, handle, location, bio, time_zone FROM profiles WHERE user {AMONG}"
    profiles = {key: fields for key, *fields in study.connection.execute(query, [as_list(keys)])}
    found = []
    for key, user_id in zip(keys.tolist(), study.user_ids(keys), strict=True):
        handle, location, bio, time_zone = (field or "" for field in profiles.get(key, [""] * 4))
        found.append(Writing(user_id, handle, location, bio, time_zone, languages.get(key, ""), posts[key]))
    return found


def profile_handles(study: Study) -> set[str]:
    """In lower case, and without their server, as a post may spell them."""
    query = "SELECT handle FROM profiles WHERE handle NOT NULL"
    return {handle.lower().partition("@")[0] for (handle,) in study.connection.execute(query)}
