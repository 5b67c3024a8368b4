"""Collects raw responses from a platform, within its limits."""
