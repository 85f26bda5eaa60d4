"""The blend, in Python. rescorer.painless is its twin on the server, and the tests hold both to one reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fdidx.cluster.profile import Profile
from fdidx.query.candidates import Candidate, ranking_tier
from fdidx.query.modes import BM25, HYBRID, FirstPass
from fdidx.query.options import Authority, SearchOptions, with_weights
from fdidx.records import Json

Scores = TypeVar("Scores", float, NDArray[np.float64])

# Both chosen on the tuning half of the benchmark's queries.
BM25_GAIN = 0.6
HYBRID_SCALE = 0.55
"""In deviations of the cosine."""
_Z_LIMIT = 3.0


@dataclass(frozen=True)
class Blend:
    """How FD* joins the scores of a first pass."""

    first_pass: FirstPass
    weight: float
    window: int
    authority: Mapping[str, float]
    scale: float
    """What a unit of Z is worth."""
    minmax: tuple[float, float] | None
    """The lowest and highest Z × authority, if those are stretched to 0..1 in place of `scale`."""
    retraction_fields: tuple[str, ...]

    @classmethod
    def of(cls, profile: Profile, options: SearchOptions, first_pass: FirstPass) -> Self:
        authority = authority_weights(profile, options.authority)
        scale = _own_scale(profile, first_pass) if options.scale is None else options.scale
        minmax = None
        if options.rescale == "minmax":
            ends = [z * authority.get(source, 1.0) for source, pair in profile.z_ranges.items() for z in pair]
            minmax = min(ends, default=0.0), max(ends, default=0.0)
        return cls(first_pass, options.weight, options.window, authority, scale, minmax, profile.retraction_fields)

    @property
    def multiplies(self) -> bool:
        """BM25 is multiplied, since the size of its scores changes with the query and the version."""
        return self.first_pass is BM25

    def script_params(self) -> Json:
        """What rescorer.painless needs to work out FD*_rescaled."""
        rescale = {"low": self.minmax[0], "high": self.minmax[1]} if self.minmax else {"scale": self.scale}
        return {"authority": self.authority, "retracted": list(self.retraction_fields), **rescale}

    def fd_rescaled(self, fd: Json) -> float:
        """FD*_rescaled of a document's `fd` object."""
        if fd.get("status") == "retracted":
            return 0.0
        z: float = fd.get("z") or 0.0
        authority = self.authority.get(ranking_tier(fd) or "", 1.0)
        if self.minmax:
            low, high = self.minmax
            return _clip((z * authority - low) / (high - low), 0.0, 1.0) if high > low else 0.5
        return self.scale * (_clip(z, -_Z_LIMIT, _Z_LIMIT) + _Z_LIMIT) * authority

    def score(self, base: Scores, fd_rescaled: Scores) -> Scores:
        """The blended score."""
        if self.multiplies:
            return base * (1 + self._odds * fd_rescaled)
        return (1 - self.weight) * base + self.weight * fd_rescaled

    def without_fd(self, rescored: float, fd_rescaled: float) -> float:
        """The first pass's score again. The server's rescorer replaces it, and to ask for it would cost time."""
        pull = self._odds * fd_rescaled
        return rescored / (1 + pull) if self.multiplies else rescored - pull

    def rerank(self, candidates: list[Candidate], window_end: int) -> list[Candidate]:
        """Score the candidates, and put those in the window in the order of their scores."""
        window, rest = candidates[:window_end], candidates[window_end:]
        for candidate in window:
            if candidate.fd_rescaled is None:
                candidate.fd_rescaled = self.fd_rescaled(candidate.fd)
            candidate.score = self.score(candidate.base_score, candidate.fd_rescaled)
        for candidate in rest:
            candidate.fd_rescaled = 0.0
            candidate.score = self.score(candidate.base_score, 0.0)
        return sorted(window, key=lambda candidate: -candidate.score) + rest

    def explain(self, base: float, fd_rescaled: float, z: float | None, authority: float) -> list[str]:
        """A score's arithmetic, a line for each step."""
        lines = []
        fd = f"FD* {fd_rescaled:.4f}"
        if fd_rescaled and not self.minmax:
            lines.append(f"{fd} = scale {self.scale:.4g} × (clip({z or 0:+.2f}) + 3) × authority {authority:g}")
        first = f"{self.first_pass.score_name} {base:.4f}"
        if self.multiplies:
            terms = f"{first} × (1 + {self._odds:g} × {fd})"
        else:
            terms = f"{1 - self.weight:g} × {first} + {self.weight:g} × {fd}"
        return [*lines, f"score {self.score(base, fd_rescaled):.4f} = {terms}"]

    @property
    def _odds(self) -> float:
        return self.weight / (1 - self.weight)


def authority_weights(profile: Profile, asked: Authority) -> dict[str, float]:
    """The index's weights, none, or the index's with some replaced."""
    if isinstance(asked, bool):
        return profile.authority if asked else {}
    return with_weights(profile.authority, asked)


def _own_scale(profile: Profile, first_pass: FirstPass) -> float:
    if first_pass is BM25:
        return BM25_GAIN / (2 * _Z_LIMIT) * profile.contrast
    if first_pass is HYBRID:
        return HYBRID_SCALE * profile.deviation * profile.contrast
    return profile.scale


def _clip(value: float, low: float, high: float) -> float:
    return max(low, min(high, value))
