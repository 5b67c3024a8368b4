"""Loads dumps and tables into a study file as facts, and derives the other tables from them."""
