-- Where a person or a language model thinks that each user lives. study/guesses.py reads and writes this.
CREATE TABLE guess_facts (
    row INTEGER PRIMARY KEY,  -- `ask` asks in this order
    model TEXT NOT NULL,  -- empty for a guess from a table
    user INTEGER NOT NULL,
    is_check INTEGER NOT NULL,  -- the user's town is known, and was hidden from the model
    hidden_town INTEGER,  -- its GeoNames id
    place TEXT,  -- NULL until the model has answered, and empty where it named none
    confidence REAL,
    UNIQUE (model, user, is_check)
);

CREATE VIEW guesses AS
SELECT ID_OF(g.user) AS user_id, nullif(place, '') AS place, confidence, nullif(model, '') AS model, is_check
FROM guess_facts AS g WHERE place NOT NULL LIMIT -1;
