"""Counts, rates and means by area that are right, and safe to publish.

`located` gives each user's chances over the areas, corrected by `shift`. `activity` adds up the posts that
a `selection` picks for a `question`, with a researcher's `labels`. `counts` makes the table from these:
`bounding` caps what a user adds, `rows` pools the areas that are too small, and `figures` works out each row
with `means`. All noise comes from `disclosure`, and `uncertainty` sees only the noisy figures.
`within` confines a table to some areas, `names` and `population` describe its rows, `output` and `geojson`
write it, and `summary` tells the researcher who was counted.
"""
