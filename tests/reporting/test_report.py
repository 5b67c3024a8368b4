import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geoloc
from geoloc.errors import UsageError
from geoloc.reporting.areas.counts import AreaCounts
from geoloc.reporting.areas.disclosure import Disclosure
from geoloc.reporting.sections.funnel import funnel
from geoloc.reporting.sections.words import word_cells
from geoloc.schemas.chances import Reach
from geoloc.study.estimates import replace_local_words
from geoloc.study.file import open_study
from tests.placed import POINTS, add_estimates, make_study, named, town

QUESTIONS = ["funnel", "accuracy", "geography", "population", "threshold"]
MARKUP = "<img src=x onerror=alert(1)>$_$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.texts)
        self.header = self.text.partition("Who is located")[0]
        self.sections = [attributes["id"] for tag, attributes in self.elements if tag == "section"]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def written(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return folder, geoloc.report(simulated, folder / "report.html", figures=folder / "figures")


def test_a_full_study_has_every_section_and_says_that_it_is_simulated(written):
    folder, tables = written
    page = Page(folder / "report.html")
    assert page.sections == [*QUESTIONS, "comparison", "factors", "model", "words", "methods"]
    assert "Simulated data" in page.text
    assert list(tables["method-scores"]["method"]) == ["majority", "friendly", "words-local", "hybrid"]
    assert all(digest in page.text for digest in tables["inputs"]["hash"])
    figures = {path.stem: path.read_text("utf-8") for path in (folder / "figures").iterdir()}
    assert figures.keys() >= {
        "map",
        "map-per-head",
        "errors",
        "calibration",
        "coverage",
        "curves",
        "tree",
        "word-maps",
    }
    assert all("Simulated data" in drawing for drawing in figures.values())


def test_the_methods_explain_hybrid_as_it_was_run(written, study_of, tmp_path):
    assert re.search("at their word.* the bio, .*their contacts live", Page(written[0] / "report.html").text)
    db = study_of({}, profiles={"user_id": named("user", 3), "bio": "Living in Chicago, IL"})
    geoloc.predict(db, without=["profile", "contacts"])
    geoloc.report(db, tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    assert "the bio" in text and not re.search("at their word|their contacts live", text)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("""UPDATE runs SET versions = '{"geoloc-toolkit": "0.1.0"}'""")
    geoloc.report(db, tmp_path / "r.html")
    assert "the bio" not in Page(tmp_path / "r.html").text


def test_no_id_handle_post_or_folder_is_in_the_page(written, simulated):
    page = Page(written[0] / "report.html")
    with closing(sqlite3.connect(simulated)) as connection:
        names = {name for row in connection.execute("SELECT user_id, handle FROM users") for name in row}
        posts = [text for (text,) in connection.execute("SELECT text FROM posts WHERE length(text) > 25")]
    assert len(names) > 900 and posts
    assert not names & set(re.findall(r"\w+", page.text))
    assert not any(text in page.text for text in posts)
    assert simulated.parent.name not in page.text


def test_every_count_of_users_is_at_least_ten(written):
    counts = [table["users"] for name, table in written[1].items() if "users" in table and name != "users"]
    assert len(counts) > 5
    assert pd.concat(counts).min() >= 10


def test_the_page_refers_to_nothing_outside_itself(written):
    page = Page(written[0] / "report.html")
    links = [value for _, a in page.elements for name, value in a.items() if name.endswith(("href", "src"))]
    assert links and all(link.startswith(("#", "data:")) for link in links)
    ids = [a["id"] for _, a in page.elements if "id" in a]
    assert len(ids) == len(set(ids))


def browse(page, folder):
    """What Chromium logs to its console for a page, and the web addresses that the page asks for."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser:
        pytest.skip("Chromium is not installed")
    options = [
        *("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"),
        *("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--enable-logging=stderr"),
        f"--user-data-dir={folder / 'profile'}",
        f"--log-net-log={folder / 'net.json'}",
    ]
    run = subprocess.run(
        [browser, *options, page.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    assert "</footer>" in run.stdout
    events = [event.get("params", {}) for event in json.loads((folder / "net.json").read_text())["events"]]
    # The browser's own requests, for updates and the like, have no initiator.
    requests = {
        event["url"] for event in events if event.get("initiator", "not an origin") != "not an origin"
    }
    return [line for line in run.stderr.splitlines() if ":CONSOLE" in line], requests


def test_a_browser_logs_no_error_and_makes_no_request(written, tmp_path):
    assert browse(written[0] / "report.html", tmp_path) == ([], set())


def test_the_browser_check_can_fail(tmp_path):
    page = tmp_path / "bad.html"
    page.write_text('<img src="http://host.invalid/a.png"><script>nothing()</script><footer></footer>')
    errors, requests = browse(page, tmp_path)
    assert errors and requests == {"http://host.invalid/a.png"}


def test_markup_stays_text_and_rare_words_stay_out(study_of, tmp_path):
    ids = [f"Chicago{number}" for number in range(25)]
    db = study_of(
        {"Chicago": 25}, posts={"user_id": ids, "text": MARKUP}, profiles={"user_id": ids, "location": MARKUP}
    )
    for name in (f"{MARKUP}.csv", "timeline_Chicago3.csv"):
        (tmp_path / name).write_text(f"source,target\nChicago1,Chicago2\nChicago1,{len(name)}\n")
        geoloc.load(db=db, edges=tmp_path / name)
    words = {
        "word": [MARKUP, "seldom"],
        "users": [12, 9],
        "geonames_id": 4887398,
        "c": 1,
        "alpha": 1,
        "score": 1,
    }
    with open_study(db, write=True) as study:
        replace_local_words(study, pd.DataFrame(words))
    geoloc.report(db, tmp_path / "r.html", title=MARKUP, figures=tmp_path, figure_format="pdf")
    page = Page(tmp_path / "r.html")
    assert not [tag for tag, attributes in page.elements if tag == "img" or "onerror" in attributes]
    assert MARKUP in page.texts and ".csv" not in page.text
    assert sum(text.startswith(f"{MARKUP} · ") for text in page.texts) == 1
    assert "seldom" not in page.text and "Chicago3" not in page.text
    assert (tmp_path / "word-maps.pdf").read_bytes().startswith(b"%PDF")


def test_a_study_of_homes_alone_has_only_their_sections(study_of, cli, tmp_path):
    db = study_of({"Chicago": 30, "Boise": 6, "Denver": 5})
    assert cli("report", "--db", db, "--out", tmp_path / "r.html").code == 0
    page = Page(tmp_path / "r.html")
    assert page.sections == [*QUESTIONS, "methods"]
    assert "Chicago" in page.text and "accuracy of the places in this report is unknown" in page.text
    assert not re.search("Boise|Idaho|Denver|Simulated", page.text)


def test_a_tiny_study_shows_no_place(study_of, tmp_path):
    db = study_of({"Chicago": 5}, edges=[("Chicago0", "Chicago1"), ("Chicago2", "Chicago3")])
    geoloc.estimate(db, "majority")
    tables = geoloc.report(db, tmp_path / "r.html")
    assert Page(tmp_path / "r.html").sections == ["funnel", "accuracy", "methods"]
    assert set(tables["users"]["users"]) == {"too few to show"}


def test_the_funnel_does_not_give_a_small_count_away(tmp_path):
    differences = set()
    for users in range(30, 38):
        profiles = {"user_id": named("Chicago", 2), "protected": True}
        db = make_study(tmp_path / f"{users}.db", {"Chicago": users}, profiles=profiles)
        with open_study(db) as study:
            section = funnel(
                study, (corpus := study.corpus()).keys, AreaCounts(study, corpus), predicted=False
            )
        [steps] = [block.frame for block in section.blocks if getattr(block, "name", "") == "users"]
        assert steps["step"].tolist() == ["Seen", "Located"]
        seen, located = steps["users"]
        assert int(seen) >= int(located)
        differences.add(int(seen) - int(located))
    assert len(differences) > 2


@pytest.fixture(scope="module")
def of_a_table(tmp_path_factory):
    """100 authors name a town, 60 only a country and 40 nothing. Each mentions another account."""
    folder = tmp_path_factory.mktemp("table")
    places = ["Chicago, IL"] * 100 + ["Brazil"] * 60 + [""] * 40
    rows = {"user_id": named("author", 200), "body": named("hé @other", 200), "whence": places}
    pd.DataFrame(rows).assign(created_at="2020-03-14").to_csv(
        folder / "a.csv", index=False, encoding="cp1252"
    )
    geoloc.load(
        folder / "a.csv",
        db=folder / "s.db",
        fields={"text": "body", "location": "whence"},
        encoding="cp1252",
        since="2020-03-01",
        prefer="US",
        overrides=pd.DataFrame({"text": ["at my gran's"], "place": ["US"]}),
        workers=1,
    )
    return geoloc.report(folder / "s.db", folder / "r.html"), Page(folder / "r.html")


def test_authors_are_counted_apart_and_a_bare_country_is_not_located(of_a_table):
    tables, page = of_a_table
    steps = tables["users"].set_index("step")
    assert steps["users"]["− profile never seen"] == "too few to show"
    steps = steps.drop("− profile never seen")
    assert steps["users"].astype(int).tolist() == pytest.approx([200, 40, 60, 100], abs=8)
    assert steps.index[2:].tolist() == ["− only a country", "Located"]
    assert steps["others"]["Seen"] == pytest.approx(200, abs=8) and pd.isna(steps["others"]["Located"])
    assert re.search(
        rf"{steps['users']['Seen']}\s+authors\s+{steps['users']['Located']}\s+located", page.header
    )
    assert tables["sources"]["users"].tolist() == pytest.approx([100], abs=8)


def test_every_option_of_the_load_is_listed(of_a_table):
    tables, page = of_a_table
    [options] = tables["runs"]["parameters"]
    assert set(options.split("; ")) >= {
        "field = location=whence, text=body",
        "encoding = cp1252",
        "since = 2020-03-01T00:00:00Z",
        "prefer = US",
        "overrides = 1",
    }
    assert options in page.text and "gran" not in page.text


def test_counts_are_those_of_export_and_are_set_against_the_population(study_of, tmp_path):
    db = study_of({"Chicago": 300, "Peoria": 100, "Boise": 100})
    tables = geoloc.report(db, tmp_path / "r.html")
    assert tables["regions"]["users"].tolist() == geoloc.export(db, "region")["users"].tolist()
    idaho = tables["sample-by-region"].set_index("name").loc["Idaho"]
    assert (idaho["iso_code"], tables["regions"]["iso_code"].tolist()) == ("US-ID", ["US-IL", "US-ID"])
    assert idaho["population"] == pytest.approx(1_826_913 / 329_484_123)
    assert idaho["ratio"] == pytest.approx(0.2 / idaho["population"], rel=0.1)
    sizes = tables["sample-by-town-size"].set_index("name")["sample"]
    assert sizes.to_dict() == pytest.approx({"50,000 to 249,999": 0.4, "1 million or more": 0.6}, abs=0.02)


def test_a_study_of_several_countries_is_described_by_country(study_of, tmp_path):
    tables = geoloc.report(study_of({"Chicago": 60, "Oslo": 40}), tmp_path / "r.html")
    assert tables["countries"]["name"].tolist() == ["United States", "Norway"]
    assert tables["sample-by-country"]["population"].tolist() == pytest.approx([0.984, 0.016], abs=0.001)


@pytest.mark.parametrize("min_confidence", [None, 0.7])
def test_the_thresholds_show_who_is_lost(study_of, tmp_path, min_confidence):
    db = study_of({"Chicago": 100}, profiles={"user_id": named("unsure", 100), "followers": 1})
    zones = {("Denver", Reach.TOWN): 0.6, ("Chicago", Reach.TOWN): 0.4}
    add_estimates(db, named("unsure", 100), "Denver", 0.6, zones)
    tables = geoloc.report(db, tmp_path / "r.html", min_confidence=min_confidence)
    assert tables["thresholds"]["users"].tolist() == pytest.approx([200, 200, 200, 100, 100], abs=6)
    illinois = tables["shares-by-threshold"].set_index("name").loc["Illinois"]
    assert illinois.tolist()[1:] == pytest.approx([0.5, 0.5, 1, 1], abs=0.03)
    assert tables["thresholds"]["moved"].iloc[-1] == pytest.approx(1 - illinois.iloc[0])
    assert ("Colorado" in tables["regions"]["name"].tolist()) == (min_confidence is None)
    assert tables["sources"]["users"].tolist() == pytest.approx([100, 100], abs=3)


def test_a_score_heads_the_page_only_if_it_describes_the_map(written, simulated, tmp_path):
    assert "within 25 miles" in Page(written[0] / "report.html").header
    db = shutil.copy(simulated, tmp_path)
    with closing(sqlite3.connect(db)) as connection:
        some = [user for (user,) in connection.execute("SELECT user_id FROM estimates LIMIT 30")]
    geoloc.predict(db, "medoid", users=some)
    geoloc.report(db, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "within 25 miles" not in page.header
    assert "estimated by the method hybrid, and some by the method medoid" in page.text
    assert "state no chances were counted whole" in page.text


def test_a_study_without_geotags_says_what_could_not_be_checked(study_of, tmp_path):
    ids = named("user", 60)
    db = study_of({}, profiles={"user_id": ids, "location": ["Chicago, IL", "Denver, CO"] * 30})
    geoloc.estimate(db, "hybrid", folds=2)
    geoloc.predict(db, "hybrid")
    geoloc.report(db, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "within 25 miles" not in page.header
    assert "could not be checked" in page.text


def test_no_file_is_named(study_of, tmp_path):
    db = study_of({"Chicago": 20, "Denver": 20})
    for name in ("alice", "bob"):
        rows = [(user, *POINTS["Chicago"]) for user in named("Chicago", 20)]
        pd.DataFrame(rows, columns=["user_id", "lat", "lon"]).to_csv(tmp_path / f"{name}.csv", index=False)
    geoloc.load(db=db, homes=tmp_path / "alice.csv")
    geoloc.estimate(db, "majority", predictions=[tmp_path / "bob.csv"])
    geoloc.report(db, tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    assert "own table 1" in text
    assert not re.search("alice|bob", text)


def test_accounts_that_opted_out_are_counted_by_reason(tmp_path):
    def account(number, **flags):
        address = f"https://example.social/@user{number}"
        return {
            "id": str(number),
            "username": f"user{number}",
            "acct": f"user{number}",
            "url": address,
            **flags,
        }

    flags = [{"noindex": True}] * 12 + [{"discoverable": False}] * 3 + [{"discoverable": True}] * 10
    posts = [
        {"id": str(at), "uri": f"https://example.social/{at}", "created_at": "2024-01-01T00:00:00Z"}
        | {"content": "hello", "visibility": "public", "account": account(at, **its)}
        for at, its in enumerate(flags, 1)
    ]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    geoloc.load(tmp_path / "posts.jsonl", db=tmp_path / "s.db", workers=1)
    opted_out = geoloc.report(tmp_path / "s.db", tmp_path / "r.html")["opted-out"]
    assert opted_out["accounts"].tolist() == ["12", "fewer than 10"]
    assert "noindex" in opted_out["reason"][0]


def test_bad_records_in_a_page_are_no_share_of_the_lines(tmp_path):
    posts = [{"id": "1", "author_id": "2", "text": "hello"}, *[{"id": "3", "text": ["not text"]}] * 5]
    (tmp_path / "page.jsonl").write_text(json.dumps({"data": posts}))
    geoloc.load(tmp_path / "page.jsonl", db=tmp_path / "s.db", workers=1)
    lines = geoloc.report(tmp_path / "s.db", tmp_path / "r.html")["lines"]
    assert lines.dropna()[["step", "share"]].to_numpy().tolist() == [["Read", 1], ["Loaded", 1]]
    assert lines["lines"].tolist() == [1, 1, 5, 5]


def test_the_report_never_replaces_an_input(tmp_path):
    table = tmp_path / "saved-from-a-browser.html"
    table.write_text(text := "user_id,lat,lon\na,41.85,-87.65\n")
    geoloc.load(db=tmp_path / "s.db", homes=table)
    with pytest.raises(UsageError, match="input"):
        geoloc.report(tmp_path / "s.db", table)
    assert table.read_text() == text


def test_the_report_never_replaces_its_study(study_of, cli):
    db = study_of({"Chicago": 10})
    before = Path(db).read_bytes()
    assert cli("report", "--db", db, "--out", db).code == 2
    assert db.read_bytes() == before


def test_a_word_is_marked_only_where_ten_use_it():
    home_town = np.array([town("Chicago")] * 25 + [town("Boise")] * 9 + [-1] * 25)
    cells = word_cells(np.arange(59), home_town, 2, Disclosure(b"secret"))
    assert cells[["lat", "lon"]].to_numpy().tolist() == [[41, -87]]
