"""Writing weights where the package reads them."""

import json
from pathlib import Path

from fdidx.density import weights


def save(name, model):
    """One weight a line, in order, so that a refit gives a diff that can be read."""
    file = Path(weights.__file__).with_name(f"{name}.json")
    file.write_text(json.dumps(model, indent=0, sort_keys=True, ensure_ascii=False) + "\n", encoding="utf-8")
