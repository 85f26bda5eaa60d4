"""Where fdidx keeps the managed server, its models and the claim cache."""

import os
from pathlib import Path


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def home() -> Path:
    # OpenSearch refuses to run as root, and no other user can read root's home.
    default = Path("/var/lib/fdidx") if is_root() else Path.home() / ".local/share/fdidx"
    path = Path(os.environ.get("FDIDX_HOME") or default).expanduser().resolve()
    path.mkdir(parents=True, exist_ok=True)
    return path
