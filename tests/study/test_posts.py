import pandas as pd

from geoloc import load
from geoloc.study.file import open_study
from geoloc.study.posts import COLUMNS, post_rows
from tests.etl.formats.test_formats import ALICE, event
from tests.etl.made_up import lines, tweet
from tests.studies import query


def test_the_rows_that_come_back_are_those_of_the_view(tmp_path):
    dump, db = tmp_path / "a.jsonl", tmp_path / "study.db"
    records = [
        tweet(1, text=""),
        tweet(2, text="ÿþ\0 😀", lang="en", year=1969),
        tweet(3, retweeted_status=tweet(4, 8), created_at=None),
        {"data": {"id": "5", "text": "by nobody"}},
        event(ALICE, "feed.post", "1", {"text": "hi", "createdAt": "0001-01-01T00:00:00Z"}),
    ]
    dump.write_bytes(lines(*records))
    load(dump, pd.DataFrame({"user_id": ["ann"], "text": "no id"}), db=db, places=False, mentions=False)
    with open_study(db) as study:
        ((rows, _),) = post_rows(study)
    assert len(rows) == 7
    assert rows.equals(query(db, f"select {', '.join(COLUMNS)} from posts"))
