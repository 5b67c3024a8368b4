"""Write geoloc/places/data/us_postcodes.tsv.gz: each ZIP code's state, point and post office names.

Run `python -m scripts.make_us_postcodes` after upgrading zipcodes.
"""

import zipcodes

from scripts.package_data import write_rows


def main() -> None:
    write_rows(
        "us_postcodes.tsv.gz",
        sorted(
            (
                entry["zip_code"],
                entry["state"],
                f"{float(entry['lat']):.2f}",
                f"{float(entry['long']):.2f}",
                "|".join([entry["city"], *entry["acceptable_cities"]]),
            )
            for entry in zipcodes.list_all()
            if entry["active"]
            and entry["zip_code_type"] in ("STANDARD", "PO BOX")
            and float(entry["lat"] or 0)
        ),
    )


if __name__ == "__main__":
    main()
