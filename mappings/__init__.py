"""Index mappings and Dashboards saved objects."""

import json
from importlib.resources import files
from typing import Any


def load(name: str) -> dict[str, Any]:
    return dict(json.loads(files(__name__).joinpath(f"{name}.json").read_bytes()))
