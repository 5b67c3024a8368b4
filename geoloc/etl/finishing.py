"""The last stages, after any change to the facts: merge, then derive."""

from collections.abc import Callable

from geoloc.etl.derive.corpus import derive
from geoloc.progress import progress
from geoloc.study import derived, merging
from geoloc.study.aliases import join_aliases
from geoloc.study.columns import collector_paused
from geoloc.study.erasure import erase
from geoloc.study.facts import Notice
from geoloc.study.file import Study
from geoloc.study.profiles import merge_profiles


def finish(study: Study, record_run: Callable[[], None] = lambda: None, places: bool = True) -> None:
    """Bring everything derived up to date, if it is not. `record_run` joins the last transaction."""
    unfinished = study.settings.unfinished
    if unfinished:
        merge(study)
        derived.clear(study)  # First, so that a rewrite of the file need not copy it.
    if study.settings.needs_vacuum:
        with progress("Rewriting the file"):
            derived.vacuum(study)
    if unfinished:
        with study.transaction():
            derive(study, places)
            study.settings.unfinished = False
            record_run()


@collector_paused()
def merge(study: Study) -> None:
    """From appended facts to one copy of each, with every notice carried out."""
    with study.transaction(), progress("Merging repeats"):
        merging.number_equal_rows(study)
        merging.restore_spare_posts(study)
        merge_profiles(study.connection)
        merging.merge_lists(study)
        join_aliases(study)
        if len(leaving := merging.notices(study, Notice.ERASE_USER)):
            erase(study, leaving["subject"], leaving["up_to"])
        merging.mark_protected(study)
        merging.apply_edits(study)
        merging.apply_deletions(study)
        merging.apply_geotag_removals(study)
        merging.drop_repeated_posts(study)
