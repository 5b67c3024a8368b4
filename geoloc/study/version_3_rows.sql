-- What the study remembers of each table, so that it can be given back and known again.
ALTER TABLE inputs ADD COLUMN kind TEXT;  -- what a table holds, such as posts
ALTER TABLE inputs ADD COLUMN read_again INTEGER NOT NULL DEFAULT 0;  -- when it is next named
ALTER TABLE blocks ADD COLUMN row_users BLOB;  -- the key of each row's user, or ids.NOBODY
ALTER TABLE blocks ADD COLUMN row_hashes BLOB;  -- of each row's cells

-- A handle that served as an id, and the account whose handle it is.
CREATE TABLE aliases (alias INTEGER PRIMARY KEY, user INTEGER NOT NULL);

-- Earlier versions kept none of this, so their tables are read again. Two kinds must not be: one whose posts
-- version 1 left without an input, which would count twice, and one whose rows were users of their own, if any
-- may have been erased, because those users now get other ids.
UPDATE inputs SET read_again = 1, reading = iif(json_valid(reading), reading, '')
WHERE is_table
    AND NOT (reading = '' AND option IN ('posts', 'checkins', 'geotext') AND EXISTS (
        SELECT 1 FROM post_facts WHERE input = 0 AND post < 0 AND name IS NULL AND (text NOT NULL OR lat NOT NULL)))
    AND NOT (instr(reading, '["user_id",""]') AND EXISTS (SELECT 1 FROM erased));

-- Earlier versions hashed display names without a salt, and those users keep their ids.
INSERT INTO settings SELECT 'name_salt', value FROM settings WHERE name = 'salt' AND NOT EXISTS (SELECT 1 FROM inputs);
