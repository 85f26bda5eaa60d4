"""What a document's own text and fields say, where `enrich` has not caught up with them."""

from fdidx.cluster.profile import Profile
from fdidx.cluster.source import is_retracted, text_of
from fdidx.query.candidates import Candidate
from fdidx.records import text_hash

_FIGURES = ("z", "raw", "bin", "claim_count", "token_count", "claims")


def correct(candidate: Candidate, profile: Profile) -> bool:
    """Drop the figures of a fetched document that has been retracted or edited since. Returns whether it has."""
    source, fd = candidate.source, candidate.fd
    if source is None or fd.get("status") in ("retracted", "stale"):
        return False
    text = text_of(source, profile.text_field)
    if is_retracted(source, profile):
        status = "retracted"
    elif text and "hash" in fd and fd["hash"] != text_hash(text):  # With no text, it may only be hidden from this user.
        status = "stale"
    else:
        return False
    candidate.fd = {key: value for key, value in fd.items() if key not in _FIGURES} | {"status": status}
    candidate.fd_rescaled = None
    return True
