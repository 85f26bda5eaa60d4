"""Creating an index of our own."""

import logging

from fdidx import mappings
from fdidx.cluster.client import path
from fdidx.cluster.errors import ClusterError
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import DEFAULT_AUTHORITY, Profile, VectorField
from fdidx.cluster.store import ProfileStore
from fdidx.density.calibration import Calibration
from fdidx.density.claims import Scorer
from fdidx.indexer.ingest.options import IngestOptions
from fdidx.query.options import with_weights

log = logging.getLogger(__name__)

VECTOR = "embedding"


def create(
    index: IndexClient, options: IngestOptions, dimension: int, scorer: Scorer, calibration: Calibration
) -> Layout:
    """The index is born with its calibration, so of two first ingests one creates it and the other joins."""
    index.require_same_cluster()
    space = "cosinesimil" if index.cluster.has_knn() else "exact"
    body, vector = mappings.load("index"), mappings.load("vectors")[space]
    if space == "exact":
        log.warning("%s has no k-NN plugin, so this index will use exact cosine, which is slower.", index.cluster.hosts)
    else:
        # With derived source, any client's scroll can leave an OpenSearch 3.5 shard unable to search.
        body["settings"] |= {"index.knn": True, "index.knn.derived_source.enabled": False}
        vector["dimension"] = dimension
    profile = Profile(
        names=(index.name,),
        owned=True,
        text_field="text",
        title_field="title",
        source_field="source",
        retracted_field="retracted",
        parent_field=options.reading.parent_field,
        infer_source=options.infer_source is not False,
        authority=with_weights(DEFAULT_AUTHORITY, options.authority or {}),
        store_claims=True,
        vector=VectorField(name=VECTOR, dimension=dimension, space=space),
        chunking=options.chunking,
        embedder=options.model,
        scorer=scorer.name,
        scorer_identity=scorer.identity,
        calibration=calibration,
    )
    body["settings"]["index.number_of_shards"] = options.shards or 1
    body["mappings"]["_meta"] = {"fdidx": profile.model_dump(mode="json")}
    body["mappings"]["properties"][VECTOR] = vector
    body["mappings"]["properties"]["fd"]["properties"] |= mappings.load("fd")["properties"]
    try:
        index.cluster.send("PUT", path(index.name), body)
    except ClusterError as error:
        if error.kind != "resource_already_exists_exception":
            raise
    return ProfileStore(index).wait_for_change(None)
