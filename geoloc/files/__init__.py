"""The one way to open a file. Its content decides how, and never its name.

`inputs` finds the files that were named. `blocks` cuts each into parts that a worker can read alone, through
`streams` (compression and encodings), `archives`, and `typed` (workbooks, Parquet and DataFrames).
`json_text` finds the records in JSON that is not one clean value a line.
"""
