"""Charts and maps.

`charts` has the house style and the charts, `fonts` finds fonts for other scripts, and `saving` writes a
figure. A map takes three steps: `views` chooses a projection and a frame, `layers` draws shapes in that view,
and `maps` colours them in `classes`. `plots` draws intervals and series. Both lie on `sheets`.
"""
