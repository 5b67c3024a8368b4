"""What a method reads: arrays that are worked out from a corpus.

`reading` turns posts and profiles into `words` and `descriptions`. `ties`, `locations` and `contacts`
describe the graph. `evidence` holds all of these, with some homes hidden. `residents` expects users in each
town, and `zones` are the parts of the map over which chances are held.
"""
