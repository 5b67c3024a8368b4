"""One method for all the evidence that a study has. `method` joins these stages:

1. `labels`: every home, trusted geotag and profile town becomes a label.
2. A user who clearly states a town is taken at their word. The rest is for the others.
3. `first_stage`: the `sources` cast `votes`, which suggest candidate towns and default chances.
4. `second_stage`: the places that the user states (`stated`, `statements`) or is `guessed` to live in move
   those chances.
5. `answers`: the best towns, and the chances that are stored.

After each of the two stages, a `ranker` corrects the defaults as far as the labels allow. Chances are held as
`zones` around the candidates, and shared among towns by the users who are expected within their `reaches`.
"""
