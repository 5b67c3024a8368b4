import sqlite3
from contextlib import closing

import pandas as pd


def query(db, sql):
    with closing(sqlite3.connect(db)) as connection:
        return pd.read_sql(sql, connection)


def add_result(study):
    """Something for a later load to clear."""
    with study.transaction():
        study.connection.execute("REPLACE INTO results VALUES ('scores', '1')")
