"""Methods that place a user from where their contacts are (McGee, Caverlee and Cheng, CIKM 2013)."""
