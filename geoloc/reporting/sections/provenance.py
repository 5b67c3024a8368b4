"""The methods paragraph: what was run, on what, and whom to cite."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from geoloc.places.boundaries import boundaries
from geoloc.reporting.page import Block, Columns, Heading, Section, Table, count
from geoloc.reporting.sections.readers import how_guesses_were_made
from geoloc.reporting.sections.sample import Sample
from geoloc.schemas.corpus import DAYS_FOR_A_HOME, Corpus, HomeSource
from geoloc.schemas.scores import MIN_USERS_SHOWN, Evaluation, Prediction
from geoloc.study.file import Study
from geoloc.study.provenance import Run, input_hashes, last_run, table_options

_PACKAGE = "geoloc-toolkit"
_MOST_INPUTS = 40
# Their values are geoloc's own words, places or columns. Any other text may name a file or an account.
_WORDS = (
    *("method", "methods", "protocol", "without", "home_source", "train_source", "test_source"),
    *("languages", "since", "until", "prefer", "field", "encoding"),
)
_EVIDENCE = {
    "profile": "a vaguer location string",
    "bio": "the bio",
    "geotags": "occasional geotags",
    "words": "the words of their posts",
    "place names": "the places that these name",
    "language": "their language",
    "time zone": "their time zone",
    "contacts": "where their contacts live",
}
_MCGEE = (
    "Jeffrey McGee, James Caverlee and Zhiyuan Cheng. 2013. Location prediction in social media based on tie "
    "strength. CIKM."
)
_CITATIONS = {
    "facebook": "Lars Backstrom, Eric Sun and Cameron Marlow. 2010. Find me if you can: improving "
    "geographical prediction with social and spatial proximity. WWW.",
    "words": "Zhiyuan Cheng, James Caverlee and Kyumin Lee. 2010. You are where you tweet: a content-based "
    "approach to geo-locating Twitter users. CIKM.",
}


def provenance(
    study: Study,
    corpus: Corpus,
    sample: Sample,
    evaluation: Evaluation | None,
    predictions: Sequence[Prediction],
) -> Section:
    still_held = {"etl": True, "estimate": evaluation, "predict": predictions}
    runs = {
        command: run for command, held in still_held.items() if held and (run := last_run(study, command))
    }
    if "etl" in runs:
        runs["etl"].parameters.update(_how_it_was_read(study))
    sentences = [
        _homes(study, corpus),
        _estimates(predictions, "other users" if corpus.has_observed_home.any() else "users"),
        *_hybrid(predictions, runs.get("predict")),
        _counting(sample),
        *([_evaluation(evaluation)] if evaluation else []),
        "Places are GeoNames towns of 500 people or more. Protected accounts served only as contacts.",
    ]
    used = [*(evaluation.methods if evaluation else ()), *(run.method for run in predictions)]
    blocks: list[Block] = [" ".join(sentences), f"{boundaries(sample.level).vintage} {_versions(runs)}"]
    blocks += [*_runs(runs), _inputs(study), *how_guesses_were_made(study), Heading("References")]
    return Section("methods", "Methods", [*blocks, *_citations(used)])


def _how_it_was_read(study: Study) -> dict[str, Any]:
    """What the record of `etl` lacks. Overrides quote people's strings, so they are only counted."""
    filters, geocoder = dict(study.settings.filters), study.settings.geocoder
    for name in {"since", "until"} & filters.keys():
        filters[name] = f"{datetime.fromtimestamp(filters[name], UTC):%Y-%m-%dT%H:%M:%SZ}"
    return {
        "filters": filters,
        "overrides": len(geocoder.get("overrides", ())) or None,
        **table_options(study),
    }


def _homes(study: Study, corpus: Corpus) -> str:
    rules = study.settings.home_rules
    ways = {
        HomeSource.IMPORTED: "taken from an imported table",
        HomeSource.GEOTAGS: f"the median of at least {rules.min_geotags} geotags, unless the median geotag "
        f"lay over {rules.max_spread_miles:g} miles from it (McGee et al. 2013); dated geotags had to be "
        f"from at least {min(DAYS_FOR_A_HOME, rules.min_geotags)} days",
    }
    used = [way for source, way in ways.items() if source in corpus.home_source]
    return f"A known home was {', or else '.join(used)}." if used else "No user had a known home."


def _estimates(predictions: Sequence[Prediction], users: str) -> str:
    """After `predict --users`, the estimates can come from several methods. The one with most comes first."""
    if not predictions:
        return (
            f"{users.capitalize()} were placed only by their profile or their few geotags, if they had any."
        )
    ways = []
    for run in predictions:
        without = ", ".join(run.settings.get("without") or ())
        ways.append(f"the method {run.method}" + (f" without {without}" if without else ""))
    first, *others = dict.fromkeys(ways)
    only_listed = all(run.settings.get("listed_users") for run in predictions)
    some = f"Some {users}" if only_listed else users.capitalize()
    return f"{some} were estimated by {first}{''.join(f', and some by {way}' for way in others)}."


def _hybrid(predictions: Sequence[Prediction], last: Run | None) -> list[str]:
    """In plain words. The method of another version worked in another way, which these would misstate."""
    run = next((run for run in predictions if run.method == "hybrid"), None)
    if not (run and last) or last.versions.get(_PACKAGE) != version(_PACKAGE):
        return []
    without = run.settings.get("without") or ()
    evidence = ", ".join(words for kind, words in _EVIDENCE.items() if kind not in without)
    believed = "takes a user whose profile clearly names a place at their word. For the rest it "
    return [
        f"Hybrid {believed * ('profile' not in without)}weighs these clues, where a user has them: "
        f"{evidence}. It learns how they vary by place from the study's users whose town is known or stated, "
        "and trusts a geotag only as far as the study's geotags agree with profiles. Each user gets a chance "
        "of living in each area, and a user with no evidence gets none."
    ]


def _counting(sample: Sample) -> str:
    places = sample.counts.residence.places
    way = (
        "An area's count is the sum of the users' chances of living there. A clear statement counts fully."
        if sample.min_confidence is None
        else f"Users counted in their likeliest area if its chance was at least {sample.min_confidence:g}."
    )
    if pd.isna(places.confidence["town"][places.area["town"] >= 0]).any():
        counted = "were left out" if sample.min_confidence else "were counted whole at their town"
        way += f" Estimates that state no chances {counted}."
    return f"{way} Counts carry Gaussian noise, and each stands for at least {MIN_USERS_SHOWN} users."


def _evaluation(evaluation: Evaluation) -> str:
    design = f"by {evaluation.folds}-fold cross-validation" if evaluation.folds > 1 else "on held-out users"
    return (
        f"Methods were evaluated {design} with seed {evaluation.seed}, scoring the great-circle distance "
        "from the hidden place to the estimated town."
    )


def _versions(runs: dict[str, Run]) -> str:
    versions = {name: number for run in runs.values() for name, number in run.versions.items()}
    ours = versions.pop(_PACKAGE, version(_PACKAGE))
    libraries = ", ".join(f"{name} {number}" for name, number in versions.items())
    return f"The analysis used geoloc {ours}" + (f" with {libraries}." if libraries else ".")


def _runs(runs: dict[str, Run]) -> list[Block]:
    rows = [(command, run.time[:10], run.seed, _parameters(run.parameters)) for command, run in runs.items()]
    frame = pd.DataFrame(rows, columns=["command", "date", "seed", "parameters"], dtype=object)
    columns = {name: name.capitalize() for name in frame}
    caption = "The options that shaped the result, by command."
    return [Table("runs", caption, frame, columns)] if rows else []


def _parameters(parameters: dict[str, Any]) -> str:
    shown = []
    for name, value in parameters.items():
        values = value if isinstance(value, list) else [] if value is None else [value]
        if isinstance(value, dict):
            shown.append(_parameters(value))
        elif values and (name in _WORDS or all(isinstance(item, int | float) for item in values)):
            shown.append(f"{name} = {', '.join(map(str, values))}")
    return "; ".join(filter(None, shown))


def _inputs(study: Study) -> Table:
    rows = input_hashes(study)
    inputs = pd.DataFrame(rows[:_MOST_INPUTS], columns=["option", "bytes", "hash"])
    inputs.insert(0, "input", range(1, len(inputs) + 1))
    more = f" These are the first {_MOST_INPUTS} of {len(rows):,}." if len(rows) > _MOST_INPUTS else ""
    columns: Columns = {"input": "Input", "option": "Read as", "bytes": ("Bytes", count), "hash": "Hash"}
    caption = f"The inputs, without their names, since files are often named after accounts.{more}"
    return Table("inputs", caption, inputs, columns)


def _citations(methods: Sequence[str]) -> list[str]:
    families = {name.split("-")[0] for name in methods}
    families |= {"facebook", "words"} if "hybrid" in families else set()
    citations = [_MCGEE, *(text for family, text in _CITATIONS.items() if family in families)]
    return sorted(citations, key=lambda citation: citation.split()[1])
