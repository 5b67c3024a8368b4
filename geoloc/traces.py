"""What in a text leads to a person: handles, addresses, ids, telephone numbers and points."""

import re

MENTION = re.compile(r"[@＠](?P<handle>[A-Za-z0-9_]++(?:[.@-][A-Za-z0-9_]++)*+|\w++)")
# Each pattern starts only where a run of its characters does, so that a long word is read once.
_EMAIL = r"(?<![a-z0-9_.+-])[a-z0-9_.+-]++[@＠][\w-]++(?:\.[\w-]++)++"
_LINK = (
    r"(?:https?://|at://|did:(?:plc|web):|geo:)\S++"
    r"|(?<![a-z0-9_.-])(?:[a-z0-9_-]++\.){1,9}[a-z]{2,}+(?:/\S*+)?"
)
_POINT = (
    r"(?<!\d)\d{1,3}\s?[°º]\s?\d[\d.,]*+\s?['′’](?:\s?\d[\d.,]*+)?"  # 30°17'04.2
    r"|(?<!\d)\d{1,3}\.\d\d++\s?°?\s?[NS]?[,;/ ] ?[-−]?\d{1,3}\.\d\d++"  # 30.28, -97.73
    r"|(?<!\d)\d{1,3}(?:[.．]\d{3,}+|,\d{4,}+)"  # Either half of 30.284512, -97.731245
)
_LONG_NUMBER = r"(?<!\d)(?:\d(?:[ ().-]{0,2}\d){8,}+|\d{6,}+|\d{3}-\d{4}(?!\d))"
"""An id or a telephone number."""
_BARE_HANDLE = r"(?<![a-z0-9_#])(?:[a-z0-9]++_++[a-z0-9]|[a-z]++\d{4})[a-z0-9_]*+"
_HANDLE_ELSEWHERE = (
    r"(?:\b(?:fb|ig|insta|instagram|sc|snap|snapchat|tiktok|telegram|skype|venmo|cashapp) ?[-:•@/]++"
    r"|👻:?|[📷📸] ?:) ?@?[\w.$-]++"
)
"""As in "ig: ann.b"."""

TRACE = re.compile(
    "|".join([_EMAIL, _HANDLE_ELSEWHERE, MENTION.pattern, _POINT, _LINK, _LONG_NUMBER, _BARE_HANDLE]),
    re.IGNORECASE,
)
"""Any of these. The group `handle` is that of a mention."""
