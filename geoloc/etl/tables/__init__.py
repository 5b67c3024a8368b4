"""From the rows of tables to facts.

`choosing` decides which column gives which field: by the user's `--field`, by a layout declared in
layouts.toml, by plain names, or among the `candidates` that values show. It looks at the `cells` of a
`sample` of rows, from which `authors` picks the ids. `recognition` makes that a plan, with `advice` on what
is missing or unused.

`reading` then takes one block through `rows` (cells into values) to `storing`, which gives a `Batch` whole
columns, with their `geotags` and `links`. `flat_json` picks out the JSON that is a table.
"""
