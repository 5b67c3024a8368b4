-- The places that posts name. study/post_places.py reads and writes these tables.

-- Once the posts have been searched, this holds at least place -1, which is none.
CREATE TABLE mention_places (
    place INTEGER PRIMARY KEY, kind TEXT, name TEXT, geonames_id INTEGER, country TEXT, iso_code TEXT, admin1 TEXT,
    lat REAL, lon REAL, county TEXT, metro TEXT, region_name TEXT
);
-- `row` is that of post_facts. The words are not copied: `start` counts the text's characters from 0.
CREATE TABLE mention_rows (
    row INTEGER, start INTEGER, length INTEGER, place INTEGER, hundredths INTEGER, PRIMARY KEY (row, start)
) WITHOUT ROWID;

-- A large study is searched only on demand, and an empty view would read as "no post names a place". So until
-- then the view fails: SQLite has no other way for a view to raise an error than to quote a bad JSON path.
CREATE VIEW post_places AS
SELECT CAST(coalesce(p.name, iif(post < 0, printf('content-%x', post), post)) AS TEXT) AS post_id,
    CAST(substr(text, start + 1, length) AS TEXT) AS mention, kind, hundredths / 1e2 AS confidence,
    n.name, geonames_id, country, iso_code, admin1, n.lat, n.lon, county, metro, region_name
FROM mention_rows JOIN post_facts AS p USING (row) JOIN mention_places AS n ON n.place = mention_rows.place
LIMIT json_extract('-1', iif(
    EXISTS (SELECT 1 FROM mention_places),
    '$',
    'post_places is not filled yet: run geoloc etl --mentions --db on this study'
));
