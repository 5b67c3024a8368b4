"""Builds the indexes of places into the package, so that a first run is as quick as the second.

They are written into the source tree, where git ignores them and an editable install reads them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

INDEXES = "geoloc/places/data/indexes"
# Opens every index.
BUILD = """
from geoloc.places.geocoder import Geocoder
from geoloc.places.prose_index import index
Geocoder().locate(["Paris"]).columns()
index()
"""


class IndexBuilder(BuildHookInterface):
    def initialize(self, version, build_data):
        target = Path(self.root, INDEXES)
        with tempfile.TemporaryDirectory() as cache:
            # An index that is up to date in `target` is found there, and is not built again.
            subprocess.run(
                [sys.executable, "-c", BUILD],
                cwd=self.root,
                env=os.environ | {"GEOLOC_CACHE": cache},
                check=True,
            )
            for built in filter(Path.is_dir, Path(cache).iterdir()):
                for stale in target.glob(f"{built.name.rpartition('-')[0]}-*"):
                    shutil.rmtree(stale)
                shutil.copytree(built, target / built.name)
        build_data["artifacts"].append(f"/{INDEXES}/")
