"""What `ask` does to the accuracy on the real streams, with no geotags in the study.

By default the model is a useless one: a mock server that answers with the stream's guesses, shuffled. With
--server and --model it is a real one, which is asked about the first --authors of `guesses.csv` alone.
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import geoloc
from benchmarks.streams import DATA, STREAMS, Stream
from geoloc.api.opening import open_study
from geoloc.asking.prompt import INSTRUCTIONS
from geoloc.asking.questions import where_others_live
from geoloc.study.authors import authors
from geoloc.study.guesses import Question, save_plan
from tests.asking.server import chatting, guess
from tests.studies import query


def share_near(stream, answers, ids):
    """An author with no answer is a miss."""
    points = answers.set_index("user_id").reindex(ids)
    users = pd.Index(stream.ids).get_indexer(ids)
    return f"{np.mean(stream.is_near(users, *(points[axis].to_numpy(float) for axis in ('lat', 'lon')))):.1%}"


def shuffled(stream, db, guesses, unclear):
    before, draw = geoloc.predict(db), random.Random(0)
    answers = list(zip(guesses["place"], guesses["confidence"], strict=True))
    with chatting(lambda body: guess(*draw.choice(answers))) as (url, _):
        print(geoloc.ask(db, url, "shuffled").iloc[0].to_dict())
    after = geoloc.predict(db)
    for name, ids in (("guesses.csv", guesses["user_id"]), ("unclear.txt", unclear)):
        print(f"  {name}: {share_near(stream, before, ids)} without, {share_near(stream, after, ids)} with")


def real(stream, db, guesses, server, model):
    ids, hybrid = guesses["user_id"], geoloc.predict(db)
    with open_study(db, write=True) as study:
        questions = map(Question, study.user_keys(ids).tolist())
        save_plan(study, model, questions, where_others_live(authors(study)), INSTRUCTIONS)
    print(geoloc.ask(db, server, model, concurrency=1).iloc[0].to_dict())
    said = query(db, "select user_id, place from guesses where place not null")
    towns = geoloc.geocode(said["place"].tolist()).assign(user_id=said["user_id"]).query("kind == 'city'")
    for name, answers in ((model, towns), ("hybrid", hybrid), ("guesses.csv", guesses)):
        print(f"  {name}: {share_near(stream, answers, ids)} of {len(ids)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server")
    parser.add_argument("--model")
    parser.add_argument("--authors", type=int, default=30)
    options = parser.parse_args()
    for name in STREAMS:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}, within 25 miles")
            stream, db = Stream(DATA / name / "posts.jsonl.gz", scratch), Path(scratch, "untagged.db")
            geoloc.load(stream.rewritten(stream.everyone), db=db, workers=1, mentions=False)
            guesses = pd.read_csv(DATA / name / "guesses.csv", dtype={"user_id": "str"})
            if options.server:
                real(stream, db, guesses.head(options.authors), options.server, options.model)
            else:
                shuffled(stream, db, guesses, (DATA / name / "unclear.txt").read_text().split())


if __name__ == "__main__":
    main()
