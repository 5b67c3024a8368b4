-- Every view that names a region gives its ISO 3166-2 code, also for the answers that earlier versions stored.

CREATE TABLE region_codes (country TEXT, admin1 TEXT, iso_code TEXT, PRIMARY KEY (country, admin1)) WITHOUT ROWID;

-- A level is empty where its confidence is under a half: 0 to 4999. An unknown confidence (-1) is shown.
-- The threshold and the numbers of the sources are those of schemas/user_places.py.
DROP VIEW shown_places;
CREATE VIEW shown_places AS
SELECT user,
    CASE source WHEN 1 THEN 'geotags' WHEN 2 THEN 'imported' WHEN 3 THEN 'profile' ELSE 'estimate' END AS source,
    iif(p.town BETWEEN 0 AND 4999, NULL, n.town) AS town,
    iif(p.town BETWEEN 0 AND 4999, NULL, geonames_id) AS geonames_id,
    iif(p.town BETWEEN 0 AND 4999, NULL, lat) AS lat,
    iif(p.town BETWEEN 0 AND 4999, NULL, lon) AS lon,
    iif(p.county BETWEEN 0 AND 4999, NULL, n.county) AS county,
    iif(p.metro BETWEEN 0 AND 4999, NULL, n.metro) AS metro,
    iif(p.region BETWEEN 0 AND 4999, NULL, iso_code) AS iso_code,
    iif(p.region BETWEEN 0 AND 4999, NULL, n.admin1) AS admin1,
    iif(p.region BETWEEN 0 AND 4999, NULL, region_name) AS region_name,
    iif(p.country BETWEEN 0 AND 4999, NULL, n.country) AS country,
    nullif(p.town, -1) / 1e4 AS town_confidence,
    nullif(p.county, -1) / 1e4 AS county_confidence,
    nullif(p.metro, -1) / 1e4 AS metro_confidence,
    nullif(p.region, -1) / 1e4 AS region_confidence,
    nullif(p.country, -1) / 1e4 AS country_confidence
FROM place_rows AS p JOIN place_names AS n USING (place)
    LEFT JOIN region_codes AS r ON (r.country, r.admin1) = (n.country, n.admin1);

DROP VIEW user_places;
CREATE VIEW user_places AS
SELECT ID_OF(s.user) AS user_id, source, town, geonames_id, lat, lon, county, metro, iso_code, admin1,
    region_name, country, town_confidence, county_confidence, metro_confidence, region_confidence, country_confidence
FROM shown_places AS s WHERE coalesce(town, county, metro, admin1, country) NOT NULL LIMIT -1;

DROP VIEW profile_places;
CREATE VIEW profile_places AS
SELECT ID_OF(p.user) AS user_id, text, kind, g.name, geonames_id, country, iso_code, admin1, lat, lon, confidence,
    is_point
FROM profiles AS p JOIN geocoded AS g ON g.text = p.location LEFT JOIN region_codes USING (country, admin1) LIMIT -1;

DROP VIEW estimates;
CREATE VIEW estimates AS
SELECT ID_OF(e.user) AS user_id, name, geonames_id, country, iso_code, admin1, lat, lon, method, confidence,
    confidence_100mi, alternatives, evidence, region_confidence, country_confidence, no_single_place
FROM estimate_rows AS e LEFT JOIN region_codes USING (country, admin1) LIMIT -1;

-- Version 2 spelled the missing code of a region, such as Singapore's, as None.
UPDATE place_names SET region_key = replace(region_key, '.None', '.'), county_key = replace(county_key, '.None.', '..');
