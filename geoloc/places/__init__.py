"""Places, and the ways to them from text and from points.

`gazetteer` lists the towns, and `boundaries` the areas around them. `geocoder` turns a profile string into
either, and `finder` finds them in running text, with its `prose_index`. `bios` picks the place that a bio
states, and `tags` finds the town of a place tag. `store` keeps their indexes.
"""
