"""An evaluation as plain tables."""

from collections.abc import Iterable, Sequence
from typing import Any

Scores = dict[str, Any]

_HEADINGS = {
    "coverage": "coverage",
    "acc_25mi": "ACC@25mi",
    "acc_100mi": "ACC@100mi",
    "acc_at_2": "ACC@2",
    "acc_at_3": "ACC@3",
    "acc_at_5": "ACC@5",
    "aed_60": "AED@60",
    "aed_80": "AED@80",
    "aed_100": "AED@100",
    "median_miles": "median",
    "acc_25mi_all": "ACC@25mi",
    "acc_100mi_all": "ACC@100mi",
}
_MCGEE = ("coverage", "acc_25mi", "acc_100mi", "aed_60", "aed_80", "aed_100", "median_miles")
_CHENG = ("coverage", "acc_100mi", "aed_100", "acc_at_2", "acc_at_3", "acc_at_5")
_WITH_SPREAD = ("acc_25mi", "aed_60", "aed_80", "aed_100")
_GROUPS = {"country": "country", "town_size": "size of home town", "contacts": "located contacts"}
_MOST_GROUPS = 8


def print_headline(evaluation: Scores) -> None:
    homes = ", ".join(f"{count:,} {source}" for source, count in evaluation["scored_against"].items())
    folds = f"in {evaluation['folds']} folds" if evaluation["folds"] > 1 else "all hidden at once"
    print(f"Scored against {evaluation['users']:,} known homes ({homes}), {folds}.")
    if evaluation["simulated"]:
        print("This study comes from the simulator: these figures say nothing about real people.")

    title = "Over the users that each method answered (errors in miles; ± over folds)"
    _print_scores(title, evaluation["methods"], _MCGEE)


def print_evaluation(evaluation: Scores) -> None:
    print_headline(evaluation)
    methods: dict[str, Scores] = evaluation["methods"]
    _print_table(
        "Over all users, with no answer counted as a miss",
        ("method", "ACC@25mi", "ACC@100mi", "ACC@25mi less majority's (95% interval)"),
        (
            (name, _cell(s, "acc_25mi_all"), _cell(s, "acc_100mi_all"), _gain(s))
            for name, s in methods.items()
        ),
    )
    common = evaluation["common"]
    if len(common) > 2 and (users := common["majority"]["users"]) not in (0, evaluation["users"]):
        _print_scores(f"Over the {users:,} users that every method answered", common, _MCGEE[1:])
    words = {name: scores for name, scores in methods.items() if name.startswith("words-")}
    if words:
        _print_scores("Words (ACC@k: one of the best k towns is within 100 miles)", words, _CHENG)
    if by_posts := {name: s["accuracy_by_posts"] for name, s in words.items() if s["accuracy_by_posts"]}:
        _print_table(
            "Within 100 miles, by the number of posts seen of each user",
            ("method", *(row["name"] for row in next(iter(by_posts.values())))),
            ((name, *(_cell(row, "acc_100mi_all") for row in rows)) for name, rows in by_posts.items()),
        )
    best = max(methods, key=lambda name: methods[name]["acc_25mi_all"])
    _print_details(best, methods[best])
    for why in dict.fromkeys(evaluation["skipped"].values()):
        names = ", ".join(name for name, reason in evaluation["skipped"].items() if reason == why)
        print(f"\nNot run: {names}. {why}")


def _print_details(name: str, scores: Scores) -> None:
    if scores["calibration_error"] is not None:
        _print_table(
            f"{name}, by its most confident answers (calibration error {scores['calibration_error']:.3f})",
            ("kept", "--min-confidence", "ACC@25mi"),
            (
                (f"{row['share']:.0%}", f"{row['min_confidence']:.2f}", _cell(row, "acc_25mi"))
                for row in scores["accuracy_by_coverage"][::-2]
            ),
        )
    fields = ("coverage", "acc_25mi_all", "acc_100mi_all")
    for by, groups in scores["groups"].items():
        if len(groups) > 1:
            _print_table(
                f"{name}, over all users by {_GROUPS[by]}",
                ("", "users", *(_HEADINGS[field] for field in fields)),
                (
                    (row["name"], f"{row['users']:,}", *(_cell(row, field) for field in fields))
                    for row in groups[:_MOST_GROUPS]
                ),
            )


def _gain(scores: Scores) -> str:
    gains = [each for each in scores["differences"] if each["baseline"] == "majority"]
    return "".join(f"{100 * g['mean']:+.1f} ({100 * g['low']:+.1f} to {100 * g['high']:+.1f})" for g in gains)


def _cell(scores: Scores, field: str) -> str:
    if scores[field] is None:
        return "-"
    scale, unit = (100, "%") if field.startswith(("acc", "coverage")) else (1, "")
    spread = scores.get("spread", {}).get(field) if field in _WITH_SPREAD else None
    digits = 1 if scale * scores[field] < 100 or unit else 0
    return f"{scale * scores[field]:,.{digits}f}{unit}" + (
        "" if spread is None else f" ±{scale * spread:.{digits}f}"
    )


def _print_scores(title: str, methods: dict[str, Scores], fields: Sequence[str]) -> None:
    rows = ((name, *(_cell(scores, field) for field in fields)) for name, scores in methods.items())
    _print_table(title, ("method", *(_HEADINGS[field] for field in fields)), rows)


def _print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [heading, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    print(f"\n{title}")
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip())
