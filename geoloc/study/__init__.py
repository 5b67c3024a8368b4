"""The study file, and all the SQL that reads or changes it.

By subject:

    file, settings, migrations     opening it, what it remembers, and its schema
    ids, facts, columns            how ids and facts are coded, and moving arrays in and out
    inputs, ledger, appending      what was loaded, and adding its facts
    merging, profiles, aliases     one copy of each fact, and one user for each person
    erasure, erased                removing accounts, and keeping them out
    authors, guesses               what a person or a language model reads of users, and says of them
    derived                        what `etl` works out from the facts
    evidence, estimates, places    what the methods read, and what they answer
    activity, posts, provenance    what `export`, `locate` and `report` read
"""
