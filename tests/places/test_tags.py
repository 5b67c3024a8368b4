from geoloc.places.gazetteer import gazetteer
from geoloc.places.tags import tagged_towns

TAGS = {
    ("Los Angeles, CA", "US", 34.02, -118.41): "Los Angeles",
    ("Denver", None, 39.71, -104.92): "Denver",
    ("Ottawa, Ontario", "CA", 45.25, -75.8): "Ottawa",
    ("Brooklyn, NY", "US", 40.65, -73.95): "Brooklyn",
    ("North Las Vegas, NV", "US", 36.27, -115.1): "North Las Vegas",
    ("Sao Paulo, Brazil", "BR", -23.68, -46.6): "São Paulo",
    ("Kanazawa-shi, Ishikawa", "JP", 36.5, 136.68): "Kanazawa",
    ("Portland, OR", "US", 43.66, -70.26): "Portland",
    ("Denver, CO", "US", 34.02, -118.41): None,
    ("Chicago Pizza", "US", 42.05, -87.69): None,
    ("Windsor", "US", 42.33, -83.05): None,
    ("Ohio, USA", "US", 40.2, -82.7): None,
    ("", None, float("nan"), float("nan")): None,
}


def test_a_tag_gives_the_town_of_its_name_near_its_centre():
    towns = tagged_towns(*zip(*TAGS, strict=True))
    assert dict(zip(TAGS, gazetteer().name.take(towns), strict=True)) == TAGS


def test_tags_that_name_nothing():
    assert tagged_towns([], [], [], []).tolist() == []
    assert tagged_towns([""], [None], [1], [1]).tolist() == [-1]


def test_a_suburb_that_a_town_only_stands_in_for_is_left_to_its_centre():
    assert tagged_towns(["Piyungan, Indonesia"], ["ID"], [-7.84], [110.46]).tolist() == [-1]
