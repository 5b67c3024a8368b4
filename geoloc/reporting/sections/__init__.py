"""The report's sections. Each returns None where the study lacks its data."""
