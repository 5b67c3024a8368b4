"""The methods that place users, and their evaluation. They see arrays, never SQL or JSON."""
