"""Features whose libraries are not in the base install."""

from importlib.util import find_spec

from fdidx.errors import FdidxError

# The modules that each extra of pyproject.toml brings.
_MODULES = {
    "aws": ("botocore",),
    "eval": ("ir_measures", "jinja2", "matplotlib", "scipy"),
    "haystack": ("haystack",),
    "langchain": ("langchain_core",),
    "llamaindex": ("llama_index",),
    "models": ("sentence_transformers",),
    "openai": ("openai",),
    "parquet": ("pyarrow",),
}


class MissingExtraError(FdidxError, ImportError):
    """The message gives the command that installs what is missing."""


def require_extra(extra: str, feature: str) -> None:
    """Raise MissingExtraError unless the extra that `feature` needs is installed. Imports nothing."""
    if not all(map(find_spec, _MODULES[extra])):
        raise MissingExtraError(f"{feature} needs the extra {extra}. In fdidx's folder, run: pip install '.[{extra}]'")
