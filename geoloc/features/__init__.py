"""Pure array functions of a corpus and the homes that are visible in it."""
