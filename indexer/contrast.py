"""How much density has to offer in an index, measured with no labels. FD*'s pull in every mode follows it."""

from collections.abc import Sequence
from heapq import nlargest

import numpy as np
from numpy.typing import ArrayLike

from fdidx.cluster.index_client import IndexClient, Request
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.cluster.source import text_of
from fdidx.density.offline import OfflineScorer
from fdidx.records import Json
from fdidx.streams import batched

_SAMPLE = 1000
_FEWEST = 10
_WINDOWS = 200
_WINDOW = 20
_LIKE = {"min_term_freq": 1, "min_doc_freq": 2, "max_query_terms": 8, "minimum_should_match": 1}
# Each is a factor that rises between two points. They are in the offline scorer's FD_raw, and were chosen on the
# questions for fitting and tuning.
_BY_REACH = ([0.015, 0.022], [0, 1])
_BY_CROWD = ([0.25, 0.35], [0, 1])
_BY_PEAK = ([0.03, 0.04], [1.2, 1.6])
_NO_FINDING = 0.01
_WEAKEST = 0.15
_FULL_SPREAD = 0.031


def measure_contrast(index: IndexClient, layout: Layout) -> float:
    """The contrast of an index, from a sample of its documents."""
    profile = layout.profile
    sample = index.sample(layout, ["fd.raw", *filter(None, (profile.title_field, profile.text_field))], _SAMPLE)
    raws = [source["fd"]["raw"] for source in sample]
    if len(raws) < _FEWEST:
        return 1.0
    if profile.scorer_identity != OfflineScorer.identity:
        return contrast_by_spread(raws)
    is_text = all(each.fields.get(profile.text_field, {}).get("type") == "text" for each in layout.indexes)
    windows = _windows(index, profile, sample[:_WINDOWS]) if is_text else []
    # Where the text cannot be searched so, documents at random stand in for a search's hits.
    return contrast_by_findings(raws, windows or list(batched(raws, _WINDOW)))


def contrast_by_findings(raws: ArrayLike, windows: Sequence[Sequence[float]]) -> float:
    """FD* helps where a search finds some texts with findings among many that have none.

    `windows` has the FD_raw of each hit of some searches. If a typical one holds no finding, or nearly every
    document has one, Z only magnifies noise. Where the densest texts are little but findings, it can pull harder.
    """
    reach = np.median([min(nlargest(2, window)) for window in windows])
    crowd = np.mean(np.asarray(raws) < _NO_FINDING)
    peak = np.percentile(np.asarray(raws), 95)
    contrast = np.interp(reach, *_BY_REACH) * np.interp(crowd, *_BY_CROWD) * np.interp(peak, *_BY_PEAK)
    return round(max(float(contrast), _WEAKEST), 2)


def contrast_by_spread(raws: ArrayLike) -> float:
    """From 0.25 to 1, for a scorer whose density for a finding is not known: how much the documents differ."""
    low, high = np.percentile(np.asarray(raws), [25, 75])
    return round(float(np.clip(((high - low) / _FULL_SPREAD) ** 2, 0.25, 1)), 2)


def _windows(index: IndexClient, profile: Profile, sample: list[Json]) -> list[list[float]]:
    """The FD_raw of the texts that share each document's most telling words. This needs no vectors."""
    requests = []
    for source in sample:
        opening = f"{text_of(source, profile.title_field)} {text_of(source, profile.text_field)}"[:2000]
        like = {"like": opening, "fields": [profile.text_field]} | _LIKE
        query = {"bool": {"must": {"more_like_this": like}, "filter": profile.scored_documents}}
        body = {"size": _WINDOW, "query": query, "track_total_hits": False, "stored_fields": "_none_"}
        requests.append(Request(body | {"docvalue_fields": ["fd.raw"]}, {}))
    found = (hits for some in batched(requests, 25) for hits in index.search_all(some))
    return [[hit["fields"]["fd.raw"][0] for hit in hits] for hits in found if hits]
