"""Which sections a study's report has, and in what order."""

import logging

from geoloc.errors import NotEnoughDataError
from geoloc.progress import progress
from geoloc.reporting.areas.counts import AreaCounts
from geoloc.reporting.page import Section
from geoloc.reporting.sections.comparison import method_scores
from geoloc.reporting.sections.funnel import funnel
from geoloc.reporting.sections.geography import geography
from geoloc.reporting.sections.model import fitted_model
from geoloc.reporting.sections.population import against_population
from geoloc.reporting.sections.provenance import provenance
from geoloc.reporting.sections.readers import coded_sample
from geoloc.reporting.sections.sample import Sample
from geoloc.reporting.sections.sources import accuracy_of_sources
from geoloc.reporting.sections.thresholds import thresholds
from geoloc.reporting.sections.words import local_words
from geoloc.schemas.corpus import Corpus
from geoloc.study.estimates import stored_evaluation, stored_predictions
from geoloc.study.file import Study

log = logging.getLogger(__name__)


def sections_of(study: Study, min_confidence: float | None) -> list[Section]:
    corpus = study.corpus()
    if not len(corpus):
        raise NotEnoughDataError("The study has no users: load some with `geoloc etl`.")
    evaluation, predictions = stored_evaluation(study), stored_predictions(study)
    if evaluation is None:
        log.info("The report shows no accuracy, because `geoloc estimate` has not run on these data.")
    with progress("Counting users"):
        sample = Sample(AreaCounts(study, corpus), min_confidence)
        sections = [
            funnel(study, corpus.keys, sample.counts, bool(predictions)),
            accuracy_of_sources(evaluation, predictions, sample.counts.residence.places),
            coded_sample(study),
            geography(sample),
            against_population(sample),
            thresholds(sample),
        ]
    with progress("Measuring ties and words"):
        sections += [
            method_scores(evaluation),
            _tie_factors(corpus, sample),
            fitted_model(evaluation),
            local_words(study, corpus.keys, sample),
            provenance(study, corpus, sample, evaluation, predictions),
        ]
    return [section for section in sections if section]


def _tie_factors(corpus: Corpus, sample: Sample) -> Section | None:
    if not len(corpus.edge_kind):
        return None
    # Only ties need numba, which is slow to import.
    from geoloc.features.evidence import Evidence
    from geoloc.reporting.sections.ties import tie_factors

    return tie_factors(Evidence(corpus), sample.counts.disclosure)
