"""Building the index of names. Imported only on first use, and any change here rebuilds it."""
