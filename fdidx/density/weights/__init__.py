"""The fitted weights. The modules of `training/` write them, and say from what."""

import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def load(name: str) -> Any:
    return json.loads(files(__name__).joinpath(f"{name}.json").read_bytes())
