"""The formulas of McGee et al., sections 3.1 and 3.2, transcribed plainly: one user at a time, in NumPy."""

import numpy as np


def haversine_miles(lat_a, lon_a, lat_b, lon_b):
    lat_a, lon_a, lat_b, lon_b = map(np.radians, (lat_a, lon_a, lat_b, lon_b))
    h = np.sin((lat_b - lat_a) / 2) ** 2 + np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_b - lon_a) / 2) ** 2
    return 2 * 3958.8 * np.arcsin(np.sqrt(np.minimum(h, 1)))


def probability(abc, miles):
    a, b, c = abc
    return a * (b + miles) ** -c


def log_strangers(lat, lon, stranger_lat, stranger_lon, overall):
    """log pStgrs at one place. The author put a place 2 miles from itself."""
    miles = np.maximum(haversine_miles(lat, lon, stranger_lat, stranger_lon), 2)
    return np.log(1 - probability(overall, miles)).sum()


def best_contact(lat, lon, curves, overall, strangers):
    """Where FL is greatest among the contacts' places. `curves` has a row of a, b, c for each contact."""
    miles = haversine_miles(lat[:, None], lon[:, None], lat, lon)
    odds = probability(curves.T, miles) / (1 - probability(overall, miles))
    return np.argmax(np.log(odds).sum(axis=1) + strangers)
