"""What is made of a method's answers.

`user_places` gives each user's area at every level, from the method's answer or else from `stated_places`,
and `stored_places` keeps that in the study. On the way, `chances` shares each zone among areas, which gives
`area_chances`.
"""
