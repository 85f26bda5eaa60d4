"""Moving an index that an earlier release wrote to this one's format and offline scorer."""

from fdidx.cluster.profile import DEFAULT_AUTHORITY, FORMAT, Profile, ProfileChanges
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.query.options import with_weights


def format_changes(profile: Profile) -> ProfileChanges:
    """What brings a profile to the present format. Format 2 added inferred tiers, and SYSTEMATIC_REVIEW."""
    if profile.format == FORMAT:
        return ProfileChanges()
    authority = with_weights(DEFAULT_AUTHORITY, profile.authority)
    return ProfileChanges(format=FORMAT, infer_source=True, authority=authority)


def replaces_earlier_version(scorer: Scorer, profile: Profile) -> bool:
    """Whether this is the offline scorer, and an earlier version of it scored the index."""
    return scorer.name == profile.scorer == OfflineScorer.name and profile.scorer_identity != scorer.identity
