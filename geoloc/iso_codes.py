"""The official codes of regions and counties, which both the gazetteer and the study file need."""

import gzip
from functools import cache
from pathlib import Path

ISO_CODES = Path(__file__).with_name("places") / "data" / "iso_codes.tsv.gz"


@cache
def iso_codes() -> dict[str, str]:
    """ISO 3166-2 codes by GeoNames' codes, which look official and are not: BR.27 is BR-SP."""
    return dict(line.split("\t") for line in gzip.decompress(ISO_CODES.read_bytes()).decode().splitlines())
