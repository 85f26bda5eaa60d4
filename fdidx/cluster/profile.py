"""What an index records about itself, under `_meta.fdidx`."""

from typing import Annotated, Any, Literal, Self, TypedDict, Unpack

from pydantic import BaseModel, Field, model_validator

from fdidx.density.calibration import Calibration

Versions = Literal["internal", "external"]
"""Whether OpenSearch numbers the documents' versions, or their owner does."""

FORMAT = 2
DEFAULT_SCALE = 0.025
SCALE_PER_DEVIATION = 0.275
DEFAULT_DEVIATION = DEFAULT_SCALE / SCALE_PER_DEVIATION
# Abstracts and articles stay whole. Longer texts are cut to about what the default embedder reads.
DEFAULT_CHUNKING = (2500, 180)
# Chosen on the tuning half of the benchmark's queries. Any other source has 1.
DEFAULT_AUTHORITY = {
    "COCHRANE_SR": 1.15,
    "CLINICAL_RCT": 1.25,
    "SYSTEMATIC_REVIEW": 1.1,
    "SCIENTIFIC_PMC": 1.0,
    "PLAIN_SUMMARY": 0.7,
    "CONSUMER_HEALTH": 0.7,
    "NEWS": 0.7,
}
_USUAL_RETRACTION_FIELDS = ("retracted", "is_retracted", "metadata.retracted", "metadata.is_retracted")


class VectorField(BaseModel, frozen=True):
    name: str
    dimension: int
    space: str
    """A k-NN space, or `exact` for the binary field that a cluster without the plugin gets."""
    quantised: bool = False
    knn_enabled: bool = Field(default=True, exclude=True)
    """`index.knn`, which is read from the settings each time."""
    graph_takes_filters: bool = Field(default=True, exclude=True)
    """Read from the mapping each time. nmslib's does not."""

    @property
    def has_graph(self) -> bool:
        """Whether a k-NN query works on it. If not, every document's cosine is computed."""
        return self.knn_enabled and self.space != "exact"

    @property
    def scores_cosine(self) -> bool:
        """Whether a k-NN query on it already scores (1 + cosine) / 2."""
        return self.space in ("cosinesimil", "exact") and not self.quantised


class ProfileChanges(TypedDict, total=False):
    """The settings of a profile that can change after it is made."""

    format: int
    names: tuple[str, ...]
    versions: Versions
    text_field: str
    title_field: str | None
    vector: VectorField | None
    source_field: str
    source_map: dict[str, str]
    retracted_field: str
    parent_field: str
    infer_source: bool
    store_claims: bool
    embedder: str | None
    scorer: str
    scorer_identity: str | None
    calibration: Calibration
    scale: float
    deviation: float
    contrast: float
    scale_count: int
    has_chunks: bool
    z_ranges: dict[str, tuple[float, float]]
    tuned: bool
    mode: str | None
    is_leaving: bool
    retractions: tuple[str, ...]
    authority: dict[str, float]


# A negative or NaN score would fail a shard.
_Factor = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Profile(BaseModel, frozen=True):
    format: int = FORMAT
    names: tuple[str, ...]
    """The index or aliases under whose names scripts and templates are stored."""
    owned: bool
    """Whether `ingest` created the index."""
    versions: Versions = "internal"
    """As its owner has said. Format 1 wrote every index as if they were internal."""
    text_field: str
    title_field: str | None = None
    vector: VectorField | None = None
    source_field: str | None = None
    source_map: dict[str, str] = {}
    retracted_field: str | None = None
    parent_field: str | None = None
    """Names the document that each chunk belongs to. Its value is kept as `fd.document`."""
    infer_source: bool = False
    """Whether a document with no tier is given the one that its text shows. Format 1 did not."""
    store_claims: bool = False
    chunking: tuple[int, int] = DEFAULT_CHUNKING
    """A document of more words than the first is cut into pieces of at most the second."""
    has_chunks: bool = False
    """Whether any has been."""
    embedder: str | None = None
    scorer: str
    scorer_identity: str | None = None
    calibration: Calibration
    scale: _Factor = DEFAULT_SCALE
    deviation: _Factor = DEFAULT_DEVIATION
    """Of the cosine between random documents: the unit in which this embedder's cosines differ."""
    contrast: _Factor = 1.0
    """How much density has to offer here. `scale` includes it; the BM25 and hybrid blends multiply by it."""
    scale_count: int = 0
    """How many documents the index had when `deviation`, `contrast` and `z_ranges` were measured."""
    z_ranges: dict[str, tuple[float, float]] = {}
    tuned: bool = False
    mode: str | None = None
    """The default mode, if `tune` has saved one."""
    authority: dict[str, _Factor] = DEFAULT_AUTHORITY
    retractions: tuple[str, ...] = ()
    """The keys of retracted papers that came with no abstract or were deleted, so that no older export revives them."""
    is_leaving: bool = False
    """Whether `uninstall` has begun, so that a follower must stop."""

    @model_validator(mode="before")
    @classmethod
    def _recover_deviation(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Format 1 kept it only as a factor of `scale`."""
        if "deviation" in stored or "scale" not in stored or stored["tuned"]:
            return stored
        return stored | {"deviation": stored["scale"] / stored["contrast"] / SCALE_PER_DEVIATION}

    @property
    def retraction_fields(self) -> tuple[str, ...]:
        """The one that the owner named, or else those that usually say so."""
        return (self.retracted_field,) if self.retracted_field else _USUAL_RETRACTION_FIELDS

    @property
    def scored_documents(self) -> dict[str, object]:
        """A query for the documents that have this scorer's density. During an upgrade, others have another's."""
        by_this_scorer = {"match_phrase": {"fd.scorer": self.scorer_identity or ""}}  # A copy may map it as text.
        return {"bool": {"filter": [{"exists": {"field": "fd.z"}}, by_this_scorer]}}

    def updated(self, **changes: Unpack[ProfileChanges]) -> Self:
        """A validated copy with these changes."""
        return self.model_validate(dict(self) | changes, extra="forbid")
