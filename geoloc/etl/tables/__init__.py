"""From the rows of tables to facts.

`recognition` decides which column gives which field: by the user's `--field`, by a layout declared in
layouts.toml, or by plain names. It looks at the `cells` of a `sample` of rows, from which `authors` picks the
ids. `advice` tells the user what is missing or unused.

`reading` then takes one block through `rows` (cells into values) to `storing`, which gives a `Batch` whole
columns, with their `geotags` and `links`. `flat_json` picks out the JSON that is a table.
"""
