"""The shapes of stored data: the raw envelope, the study file and its arrays."""
