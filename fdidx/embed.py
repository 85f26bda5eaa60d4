"""Text to unit vectors. Model libraries load on first use."""

import re
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from fdidx.errors import FdidxError
from fdidx.extras import require_extra
from fdidx.home import home
from fdidx.records import Vector
from fdidx.streams import CORES

DEFAULT_MODEL = "all-MiniLM-L6-v2-int8"
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_TOKENS = 256

# Families whose model cards ask for prefixes that their configuration does not hold: (query, document).
_PREFIXES = {
    r"e5-(small|base|large)(?!.*instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


class Embedder(Protocol):
    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector: ...


class MiniLM:
    """One unpadded text a call, one call a core: int8 ranges are set per call, so a batch would mix texts."""

    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        model, tokenizer = map(_model_file, _FILES)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector:
        # A word is at least one token, so words past the limit need no tokenising.
        heads = [" ".join(text.split(maxsplit=_MAX_TOKENS)[:_MAX_TOKENS]) for text in texts]
        return np.stack([self._one(head) for head in heads])

    def _one(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


class SentenceTransformerModel:
    def __init__(self, name: str) -> None:
        require_extra("models", f"The model {name}")
        from sentence_transformers import SentenceTransformer

        try:
            self._model = SentenceTransformer(name)  # It takes a GPU if there is one.
        except (OSError, ValueError) as error:
            raise FdidxError(f"Cannot load the model {name}; check `model`. {error}") from error
        known = (pair for family, pair in _PREFIXES.items() if re.search(family, Path(name).name.lower()))
        self._prefixes = (None, None) if any(self._model.prompts.values()) else next(known, (None, None))
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector:
        encode = self._model.encode_query if query else self._model.encode_document
        with self._lock:
            vectors = encode(list(texts), prompt=self._prefixes[not query], normalize_embeddings=True)
        return np.asarray(vectors, dtype=np.float32)


def model_name(model: str) -> str:
    """The name that an index records: a folder by its full path."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def batching(name: str | None) -> tuple[int, int]:
    """How many threads should call a model, and with how many texts. Torch spreads a batch by itself."""
    return (CORES, 16) if name == DEFAULT_MODEL else (1, 256)


_LOADING = threading.Lock()


def load_embedder(name: str) -> Embedder:
    with _LOADING:
        return _load(name)


@cache
def _load(name: str) -> Embedder:
    return MiniLM() if name == DEFAULT_MODEL else SentenceTransformerModel(name)


def _model_file(name: str) -> Path:
    folder = home() / "models" / DEFAULT_MODEL
    if not (folder / name).exists():
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(_REPOSITORY, name, revision=_REVISION, local_dir=folder)
        except Exception as error:  # The hub client raises its own errors, its HTTP library's and OSError.
            raise FdidxError(
                f"Cannot download {name} of {_REPOSITORY}: {error}. Try again, or put it at {folder / name}."
            ) from error
    return folder / name
