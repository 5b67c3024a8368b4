"""From inputs to appended facts.

`versions` finds what the study has of each input already. The `coordinator` hands blocks to each `worker`,
large ones through the `spool`. It appends the facts that come back, and enters every line in the ledger.
"""
