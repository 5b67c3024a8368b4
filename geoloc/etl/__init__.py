"""Loads dumps and tables into a study as facts, and derives everything else from those.

`pipeline` runs the stages in order:

    load      hands the inputs' blocks to workers, appends their facts, and accounts for each line
    formats   reads a block of JSON records into a `batch` of facts, which `packing` stores
    tables    does the same for a block of a table's rows
    finishing keeps one copy of each fact, and carries out deletions
    derive    works out users, edges, homes and places

`erase` takes accounts out again, and `rows` gives the inputs' rows back for `locate`.
"""
