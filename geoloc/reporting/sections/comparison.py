"""How the methods compare at finding the homes that were hidden from them."""

import msgspec
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from geoloc.places.boundaries import boundaries
from geoloc.reporting.figures.charts import ACCENT, SOFT, distance_curves, percent_axis, plot
from geoloc.reporting.page import Block, Chart, Columns, Heading, Section, Table, about, miles, percent
from geoloc.schemas.scores import MIN_USERS_SHOWN, Accuracy, Evaluation, Group, MethodScores

_BASELINE = "majority"
_MOST_CURVES = 6
_MOST_GROUPS = 10
_SCORES: Columns = {
    "method": "Method",
    "coverage": ("Answered", percent),
    "acc_25mi": ("Within 25\u00a0mi", percent),
    "spread": ("±", lambda share: f"{100 * share:.1f}"),
    "acc_100mi": ("Within 100\u00a0mi", percent),
    "median_miles": ("Median miles", miles),
    "aed_60": ("AED @60", miles),
    "aed_80": ("AED @80", miles),
    "aed_100": ("AED @100", miles),
    "acc_25mi_all": ("Within 25\u00a0mi, of all", percent),
}
_GROUPINGS = {
    "town_size": ("Population", "the size of their home town"),
    "contacts": ("Located contacts", "their number of located contacts"),
    "country": ("Country", "country"),
    "truth": ("Known from", "how their true place is known"),
}


def method_scores(evaluation: Evaluation | None) -> Section | None:
    if evaluation is None or evaluation.users < MIN_USERS_SHOWN:
        return None
    evaluation = _without_file_names(evaluation)
    methods = {name: scores for name, scores in evaluation.methods.items() if _answered_enough(scores)}
    if not methods:
        return None
    ranked = sorted(methods, key=lambda name: -methods[name].acc_25mi_all)
    best = methods[ranked[0]]
    leads = [
        f"{100 * gap.mean:.1f} ({100 * gap.low:.1f} to {100 * gap.high:.1f}) over {gap.baseline}"
        for gap in best.differences
        if gap.baseline in methods
    ]
    hiding = f"in {evaluation.folds} folds" if evaluation.folds > 1 else "all at once"
    blocks: list[Block] = [
        f"The places of {evaluation.users:,} users were hidden {hiding}, and each method tried to find them. "
        f"Counting no answer as a miss, {ranked[0]} placed the most within 25 miles: "
        f"{percent(best.acc_25mi_all)}."
        + (f" Its lead in points, with a 95% interval, is {'; '.join(leads)}." if leads else ""),
        *evaluation.departures,
        _scores(methods, evaluation.folds),
    ]
    # One line for each family of methods, since a family's variants lie on top of one another.
    leaders = list({name.split("-")[0]: name for name in reversed(ranked)}.values())
    drawn = [name for name in ranked if name in leaders and name != _BASELINE][: _MOST_CURVES - 1]
    curves = {
        name: [(error, share * methods[name].coverage) for error, share in methods[name].error_curve]
        for name in [*drawn, _BASELINE]
        if name in methods
    }
    figure = distance_curves(curves, "Error in miles", "Test users placed within that error")
    blocks.append(
        Chart("errors", "The leading methods' errors. A line ends at the share answered.", figure, half=True)
    )
    blocks += _common(evaluation, list(curves))
    blocks += next(filter(None, (_confidence(name, methods[name]) for name in ranked)), [])
    blocks += _groups(ranked[0], best)
    for name in ranked:
        if groups := [group for group in methods[name].accuracy_by_posts if group.users >= MIN_USERS_SHOWN]:
            caption = f"{name}, seeing only so many of each user's posts."
            blocks.append(_group_table("by-posts", caption, "Posts", groups))
            break
    return Section("comparison", "How the methods compare", blocks)


def _without_file_names(evaluation: Evaluation) -> Evaluation:
    """A table of predictions is scored under its file's name, and the report publishes none."""
    files = [name for name, scores in evaluation.methods.items() if scores.from_file]
    names = {name: f"own table {number}" for number, name in enumerate(files, 1)}
    return msgspec.structs.replace(
        evaluation,
        methods={names.get(name, name): scores for name, scores in evaluation.methods.items()},
        common={names.get(name, name): scores for name, scores in evaluation.common.items()},
    )


def _answered_enough(scores: Accuracy) -> bool:
    return round(scores.users * scores.coverage) >= MIN_USERS_SHOWN


def _frame(methods: dict[str, Accuracy] | dict[str, MethodScores]) -> pd.DataFrame:
    rows = [
        {name: getattr(scores, name) for name in Accuracy.__struct_fields__} for scores in methods.values()
    ]
    return pd.DataFrame(rows, list(methods), dtype=float).reset_index(names="method")


def _scores(methods: dict[str, MethodScores], folds: int) -> Table:
    frame = _frame(methods).assign(spread=[scores.spread.get("acc_25mi") for scores in methods.values()])
    columns = {name: shown for name, shown in _SCORES.items() if name != "spread" or folds > 1}
    caption = (
        "Each method over the users it answered; the last column is over all test users. AED@60 is the mean "
        "error in miles of the best 60% of answers."
        + (" ± is the standard deviation over folds, in points." if folds > 1 else "")
        + f" The baseline, {_BASELINE}, always answers with the commonest town."
    )
    return Table("method-scores", caption, frame, columns)


def _common(evaluation: Evaluation, names: list[str]) -> list[Block]:
    common = {name: evaluation.common[name] for name in names}
    users = common[names[0]].users
    if users < MIN_USERS_SHOWN or evaluation.users - users < MIN_USERS_SHOWN:
        return []
    columns = {name: _SCORES[name] for name in ("method", "acc_25mi", "acc_100mi", "median_miles")}
    caption = f"The same methods on the {users:,} users whom every method answered."
    return [Table("common-scores", caption, _frame(common), columns, half=True)]


def _confidence(name: str, scores: MethodScores) -> list[Block]:
    bins = [row for row in scores.calibration if row.users >= MIN_USERS_SHOWN]
    kept = [row for row in scores.accuracy_by_coverage if row.users >= MIN_USERS_SHOWN]
    if not (bins and kept):
        return []
    calibration, axes = _accuracy_plot("Stated confidence")
    axes.plot([0, 1], [0, 1], color=SOFT, lw=0.8, linestyle="--")
    axes.plot(
        [row.confidence for row in bins], [row.acc_25mi for row in bins], "o-", color=ACCENT, markersize=4
    )
    coverage, axes = _accuracy_plot("Answers kept, the most confident first")
    axes.plot([row.share for row in kept], [row.acc_25mi for row in kept], "o-", color=ACCENT, markersize=4)
    for row in kept[::2]:
        label = f"≥ {int(100 * row.min_confidence) / 100:.2f}"
        axes.annotate(
            label, (row.share, row.acc_25mi), (0, -14), textcoords="offset points", ha="center", size=8
        )
    points = 100 * (scores.calibration_error or 0)
    gap = f"On the dashed line, confidence means what it says; the mean gap is {points:.1f} points."
    labels = "Labels give the least confidence kept."
    return [
        Heading("Confidence"),
        Chart("calibration", f"Calibration of {name}. {gap}", calibration, half=True),
        Chart("coverage", f"Accuracy against coverage for {name}. {labels}", coverage, half=True),
    ]


def _accuracy_plot(x_label: str) -> tuple[Figure, Axes]:
    figure, axes = plot(x_label, "Answers within 25 miles")
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    percent_axis(axes.xaxis)
    percent_axis(axes.yaxis)
    return figure, axes


def _groups(name: str, scores: MethodScores) -> list[Block]:
    countries = dict(zip(boundaries("country").code, boundaries("country").name, strict=True))
    tables = [
        _group_table(
            f"by-{by.replace('_', '-')}",
            f"Test users by {description}" + (": the largest groups." if len(groups) > _MOST_GROUPS else "."),
            heading,
            [msgspec.structs.replace(g, name=countries.get(g.name, g.name)) for g in groups[:_MOST_GROUPS]],
        )
        for by, (heading, description) in _GROUPINGS.items()
        if len(groups := scores.groups.get(by, [])) > 1
    ]
    if not tables:
        return []
    return [
        Heading("Accuracy by group"),
        f"For {name}, with no answer counted as a miss. Users are rounded to tens.",
        *tables,
    ]


def _group_table(name: str, caption: str, heading: str, groups: list[Group]) -> Table:
    columns: Columns = {
        "name": heading,
        "users": ("Users", about),
        "coverage": ("Answered", percent),
        "acc_25mi_all": ("Within 25\u00a0mi", percent),
        "acc_100mi_all": ("Within 100\u00a0mi", percent),
    }
    return Table(name, caption, pd.DataFrame(msgspec.to_builtins(groups)), columns, half=True)
