"""The gazetteer, the geocoder and distances."""
