"""Filters fail closed: each is applied exactly, or refused."""

import random
from contextlib import suppress

import pytest
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

from fdidx import FdidxError, Index
from fdidx.adapters import haystack, langchain, llamaindex
from fdidx.query.conditions import AllOf, AnyOf, Compares, Equals, Exists, Not
from fdidx.query.modes import MODES
from tests.corpus import DIMENSION, documents, ids, owners_index, put, stored, url_of, vector

QUERY = vector(9999)
LONG = "x" * 300
WORDS = ["hr", "HR", "HR ", "hr team", "a=b", "é", "007", "7", "250.10", "250.1", LONG, LONG + "y", "bob"]
NUMBERS = [5, 5.0, 5.5, 7, -1, 0, 250.1, 2**60, 2**60 + 1]
SIGNS = {"gte": ">=", "lt": "<"}
FINDING = "Velotrin cut pain by 30% in 200 adults (P = 0.01)."


def some(rng, pool):
    """A value, a list of them, or a list too long to be copied into every chunk."""
    values = rng.sample(pool, rng.choice([1, 1, 1, 2, 3]))
    padding = [f"user-{n}" for n in range(400)] if pool is WORDS and rng.random() < 0.1 else []
    return values + padding if padding or len(values) > 1 else values[0]


def fields(rng, spell):
    every = {
        spell("dept"): some(rng, WORDS),
        spell("price"): some(rng, NUMBERS),
        spell("draft"): rng.random() < 0.5,
        spell("acl"): {spell("level"): some(rng, WORDS), "groups": [{"name": some(rng, WORDS)} for _ in range(2)]},
    }
    return {key: value for key, value in every.items() if rng.random() < 0.8}


def values_at(item, path):
    if isinstance(item, list):
        return [value for each in item for value in values_at(each, path)]
    if not path:
        return [item]
    return [value for key in item if key.lower() == path[0].lower() for value in values_at(item[key], path[1:])]


def is_equal(held, wanted, trims):
    if isinstance(held, bool):
        return str(held).lower() == str(wanted).lower()
    if isinstance(held, str):
        return held.strip() == wanted.strip() if trims else held == wanted
    return held == (float(wanted) if "." in str(wanted) else int(wanted))


def holds(condition, record, trims):
    """The reference."""
    match condition:
        case Not(part):
            return not holds(part, record, trims)
        case AllOf(parts):
            return all(holds(part, record, trims) for part in parts)
        case AnyOf(parts):
            return any(holds(part, record, trims) for part in parts)
    held = values_at(record, condition.field.split("."))
    match condition:
        case Exists():
            return bool(held)
        case Compares(_, bound, limit):
            return any(each >= limit if bound == "gte" else each < limit for each in held)
    return any(is_equal(each, wanted, trims) for each in held for wanted in condition.values)


def random_condition(rng, spell, numbers, depth=0):
    if depth < 2 and rng.random() < 0.3:
        return rng.choice([AllOf, AnyOf])(tuple(random_condition(rng, spell, numbers, depth + 1) for _ in range(2)))
    name = rng.choice(["dept", "acl.level", "acl.groups.name", "price", "draft", "id"])
    pool = {
        "price": [*numbers, *map(str, numbers), "5.50"],
        "draft": [True, "true", "False"],
        "id": [f"d{n}" for n in range(40)],
    }.get(name, WORDS)
    test = Equals(spell(name), tuple(rng.sample(pool, rng.choice([1, 1, 2]))))
    if name != "id" and rng.random() < 0.1:
        test = Exists(spell(name))
    elif name == "price" and rng.random() < 0.2:
        test = Compares(spell(name), rng.choice(["gte", "lt"]), rng.choice(numbers))
    return Not(test) if rng.random() < 0.5 else test


def as_typed(condition):
    """As people write it, where a string can say the same."""
    match condition:
        case Equals(name, values):
            return [f"{name}={value}" for value in values]
        case Not(Equals(name, values)):
            return [f"{name}!={value}" for value in values]
    return condition


def for_langchain(condition):
    match condition:
        case AllOf(parts) | AnyOf(parts):
            return {"$and" if isinstance(condition, AllOf) else "$or": list(map(for_langchain, parts))}
        case Not(Equals(name, values)):
            return {name: {"$nin": list(values)}}
        case Not(part):
            return {"$not": for_langchain(part)}
        case Compares(name, bound, value):
            return {name: {f"${bound}": value}}
    return {condition.field: list(condition.values) if isinstance(condition, Equals) else {"$exists": True}}


def for_haystack(condition):
    match condition:
        case AllOf(parts) | AnyOf(parts):
            operator = "AND" if isinstance(condition, AllOf) else "OR"
            return {"operator": operator, "conditions": list(map(for_haystack, parts))}
        case Not(part):
            return {"operator": "NOT", "conditions": [for_haystack(part)]}
        case Compares(_, bound, value):
            operator = SIGNS[bound]
        case Equals(_, values):
            operator, value = "in", list(values)
        case _:
            operator, value = "!=", None
    return {"field": f"meta.{condition.field}", "operator": operator, "value": value}


def for_llamaindex(condition):
    match condition:
        case AllOf(parts) | AnyOf(parts):
            operator = "and" if isinstance(condition, AllOf) else "or"
            return MetadataFilters(filters=list(map(for_llamaindex, parts)), condition=operator)
        case Not(part):
            return MetadataFilters(filters=[for_llamaindex(part)], condition="not")
        case Compares(name, bound, value):
            return MetadataFilters(filters=[MetadataFilter(key=name, operator=SIGNS[bound], value=value)])
        case Equals(name, values):
            return MetadataFilters(filters=[MetadataFilter(key=name, operator="in", value=list(map(str, values)))])
    return MetadataFilters(
        filters=[MetadataFilter(key=condition.field, operator="is_empty", value=None)], condition="not"
    )


def found_by(index, condition, filter, case):
    """The documents that one of the paths gives, and whether it gives all that pass."""
    mode = list(MODES)[case % len(MODES)]
    asked = {"mode": mode, "filter": filter, "size": 200, "chunks": case % 4 == 0}
    if case % 17 == 0:
        return set(
            ids(langchain.FdidxRetriever(index=index, k=200).invoke("pain", filter=for_langchain(condition)))
        ), True
    if case % 17 == 1:
        return set(
            ids(haystack.FdidxRetriever(index, 200).run("pain", filters=for_haystack(condition))["documents"])
        ), True
    if case % 17 == 2:
        nodes = llamaindex.FdidxRetriever(index, None, 200, for_llamaindex(condition)).retrieve("pain")
        return {node.node_id for node in nodes}, True
    if case % 7 == 0:
        return {hit.parent for hit in index.search_many({"a": "pain", "b": "velotrin"}, **asked)["b"]}, True
    if case % 11 == 0:
        return {source.id for source in index.context("velotrin pain", 2000, mode=mode, filter=filter).sources}, False
    if case % 13 == 0:
        hits = index.cluster.search(index.name, index.request("pain", **asked))["hits"]["hits"]
        return {hit["_id"].partition("#")[0] for hit in hits}, True
    return {hit.parent for hit in index.search("pain", **asked)}, True


class Embedder:
    def embed(self, texts, *, query=False):
        return [vector(len(text)) for text in texts]


@pytest.mark.parametrize("is_ingested", [True, False], ids=["ingested", "enriched"])
def test_no_path_returns_an_excluded_document(index, is_ingested):
    rng = random.Random(0)
    index = Index(index.name, url_of(index), embedder=Embedder())

    def spell(name):
        return rng.choice([name, name, name.title(), name.upper()]) if is_ingested else name

    records = {f"d{n}": fields(rng, spell) for n in range(40)}
    if is_ingested:
        texts = (" ".join([FINDING] * rng.choice([1, 1, 9])) for _ in records)
        index.ingest(
            ({"id": name, "text": next(texts)} | own for name, own in records.items()), chunk_words=30, shards=2
        )
        assert len(stored(index)) > 50
    else:
        groups = {"type": "nested", "properties": {"name": {"type": "keyword"}}}
        mapping = {"properties": {"price": {"type": "double"}, "acl": {"properties": {"groups": groups}}}}
        owners_index(index, 0, mapping=mapping)
        put(
            index,
            {name: own | {"body": FINDING, "vec": vector(n).tolist()} for n, (name, own) in enumerate(records.items())},
        )
        index.enrich(text_field="body")

    refused = 0
    for case in range(1200):
        condition = random_condition(rng, spell, NUMBERS if is_ingested else NUMBERS[:-2])
        filter = as_typed(condition) if is_ingested or "'HR '" not in repr(condition) else condition
        passing = {name for name, own in records.items() if holds(condition, own | {"id": name}, is_ingested)}
        try:
            found, is_whole = found_by(index, condition, filter, case)
        except FdidxError as error:
            assert ("Ranges work" if is_ingested else "over 256 characters") in str(error), condition
            refused += 1
            continue
        assert found == passing if is_whole else found <= passing, condition
    assert 0 < refused < 200  # So the two indexes answer over 2,000.


@pytest.fixture(scope="module")
def ingested(new_index):
    index = new_index()
    a = {"acl": {"level": "secret"}, "Status": "draft", "dept": "HR ", "price": 5.0, "cost": "5.0", "gone": "TRUE"}
    a |= {"denied": [*(f"user-{n}" for n in range(3000)), "bob"], "a.b": 1, "_private": "yes", "source": "PubMed"}
    a |= {"doi": "https://doi.org/10.1000/ABC", "publication type": "Randomized Controlled Trial", "Title": "Pain"}
    a |= {"metadata": {"tenant": "acme"}, "doc_id": "a", "text": " ".join([FINDING] * 9)}
    b = {"id": "b", "doc_id": "other", "text": FINDING, "title": "Pain in adults", "code": "250.10", "price": 50}
    index.ingest([a | {"embedding": QUERY}, b | {"embedding": vector(1)}], chunk_words=30)
    return index


@pytest.mark.parametrize(
    "condition",
    """id=a doc_id=a acl.level=secret status=draft dept=HR denied=bob price=5 price=5.00 cost=5 gone=true a.b=1
    _private=yes source=PubMed source=clinical_rct tier=CLINICAL_RCT doi=https://doi.org/10.1000/ABC title=Pain
    tenant=acme metadata.tenant=acme""".split(),
)
def test_a_field_finds_and_excludes_every_chunk_of_its_document(ingested, condition):
    def found(filter):
        return sorted(ids(ingested.search(vector=QUERY, filter=filter, chunks=True)))

    assert found(condition) == ["a", *(f"a#chunk-{n}" for n in range(2, 6))]
    assert found(condition.replace("=", "!=", 1)) == ["b"]


def test_values_keep_their_case_and_codes_their_digits(ingested):
    assert [ids(ingested.search(vector=QUERY, filter=f)) for f in ("dept=hr", "code=250.1", "code=250.10")] == [
        [],
        [],
        ["b"],
    ]


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        ("nosuchfield!=x", "No document .* has a value in 'nosuchfield'"),
        ("acl!=secret", "has a value in 'acl'"),
        ("price>4", "Ranges work"),
        ("dept!==HR", "Write it like"),
        ("dept<>HR", "Write it like"),
        ("dept!='HR'", "no quotes"),
        ("", "Write it like"),
        ({"bool": {"must_not": [{"term": {"dept": "HR"}}]}}, "does not index the field 'dept'"),
        ({"dept": "HR"}, "is not a query"),
        (iter(["dept=HR"]), "must be a string"),
        ([None], "must be a string"),
    ],
)
def test_what_cannot_be_exact_is_refused(ingested, filter, message):
    for call in (ingested.search, ingested.context, ingested.request):
        with pytest.raises(FdidxError, match=message):
            call("pain", vector=QUERY, filter=filter)


def test_a_field_too_large_for_every_chunk_is_refused(index):
    long = {"text": " ".join([FINDING] * 9), "denied": list(range(10_001)), "dept": "HR", "embedding": QUERY}
    index.ingest([long], chunk_words=30)
    assert ids(index.search(vector=QUERY, filter="dept!=HR")) == []
    with pytest.raises(FdidxError, match="over 10,000 values in denied"):
        index.search(vector=QUERY, filter="denied!=7")


def test_documents_that_others_write_to_an_ingested_index_do_not_slip_through(index):
    index.ingest([each | {"dept": "IT"} for each in documents(12)])
    assert len(index.search(vector=QUERY, filter="dept!=HR", size=20)) == 12
    put(index, {"theirs": {"text": FINDING, "dept": "HR", "embedding": QUERY.tolist()}})
    with suppress(FdidxError):
        assert "theirs" not in ids(index.search(vector=QUERY, filter="dept!=HR"))
    index.cluster.send("POST", f"/{index.name}/_update/d0", {"doc": {"dept": "HR"}})
    assert index.enrich().written == 2 and index.enrich().written == 0
    assert sorted(ids(index.search(vector=QUERY, filter="dept=HR"))) == ["d0", "theirs"]


@pytest.fixture(scope="module")
def enriched(new_index):
    index = new_index()
    properties = {
        "notes": {"type": "text"},
        "page": {"type": "keyword"},
        "day": {"type": "date"},
        "flat": {"type": "flat_object"},
        "hidden": {"type": "object", "enabled": False},
        "team": {"type": "alias", "path": "kind"},
    }
    owners_index(index, 0, mapping={"properties": properties})
    own = {
        "a": {
            "kind": "rct",
            "page": "10",
            "day": "2020-06-01",
            "flat": {"x": {"y": "1"}},
            "metadata": {"tenant": "acme"},
        },
        "b": {
            "kind": "news",
            "page": ["9", "50d"],
            "day": "2021-01-01",
            "hidden": {"x": 1},
            "notes": "a",
            "metadata": {"tenant": "acme corp"},
        },
    }
    put(index, {name: source | {"body": FINDING, "vec": QUERY.tolist()} for name, source in own.items()})
    index.enrich(text_field="body", source_field="kind", source_map={"rct": "CLINICAL_RCT"})
    return index


@pytest.mark.parametrize(
    "condition",
    [
        "id=a",
        "day=2020",
        "day=2020-06",
        "day=2020-06-01",
        "team=rct",
        "flat.x.y=1",
        "metadata.tenant=acme",
        "metadata.tenant.keyword=acme",
        "source=CLINICAL_RCT",
    ],
)
def test_an_owners_fields_are_filtered_by_whole_values(enriched, condition):
    assert ids(enriched.search(vector=QUERY, filter=condition)) == ["a"]
    assert ids(enriched.search(vector=QUERY, filter=condition.replace("=", "!="))) == ["b"]


def test_ranges_take_keywords_as_numbers_and_a_year_as_the_whole_of_it(enriched):
    assert [ids(enriched.search(vector=QUERY, filter=f)) for f in ("page>9", "page<=9.5", "day<=2020", "day>2020")] == [
        ["a"],
        ["b"],
    ] * 2


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        ("tenant!=acme", "Write metadata.tenant"),
        ("Kind!=rct", "Write kind"),
        ("flat.x.y>0", "flat object"),
        ("source!=rct", "rct is CLINICAL_RCT"),
        ("notes!=a", "mapped as text"),
        ("metadata!=x", "mapped as object"),
        ("hidden.x!=1", "does not index"),
        (f"metadata.tenant!={LONG}", "over 256 characters"),
        ({"bool": {"must_not": {"terms": {"tenant": ["acme"]}}}}, "no field 'tenant'"),
    ],
)
def test_an_owners_field_that_cannot_be_filtered_is_refused(enriched, filter, message):
    with pytest.raises(FdidxError, match=message):
        enriched.search(vector=QUERY, filter=filter)


def test_a_tier_excludes_documents_that_are_not_enriched_yet(index):
    owners_index(index, 12)
    index.enrich(source_field="kind", source_map={"blog": "NEWS"})
    put(index, {kind: {"body": FINDING, "kind": kind, "vec": QUERY.tolist()} for kind in ("blog", "NEWS", "other")})
    assert set(ids(index.search(vector=QUERY, filter="source!=NEWS"))) & {"blog", "NEWS", "other"} == {"other"}


@pytest.mark.parametrize("mapped", [{"type": "keyword"}, {"type": "long"}, {"type": "text"}])
def test_a_parent_excludes_chunks_that_are_not_enriched_yet(index, mapped):
    written = owners_index(index, 4, mapping={"properties": {"paper": mapped}})
    put(index, {name: source | {"paper": 7 if name == "d0" else 8} for name, source in written.items()})
    index.enrich(text_field="body", parent_field="paper")
    put(index, {"d0": written["d0"] | {"paper": 7}})
    assert sorted(ids(index.search(vector=QUERY, filter=["id!=7", "id!=d1"], chunks=True))) == ["d2", "d3"]
    assert mapped["type"] == "text" or ids(index.search(vector=QUERY, filter="id=7", chunks=True)) == ["d0"]


def test_indexes_behind_an_alias_are_each_asked_in_their_own_way(index):
    mappings = [{"properties": {"dept": {"type": "keyword"}}}, {}, {"dynamic": False}]
    for n, mapping in enumerate(mappings):
        owners_index(index, 0, f"{index.name}-{n}", mapping)
        sources = {f"{dept}{n}": {"body": FINDING, "dept": dept, "vec": QUERY.tolist()} for dept in ("HR", "IT")}
        put(index, sources, f"{index.name}-{n}")
    for n in range(2):
        index.cluster.send("PUT", f"/{index.name}-{n}/_alias/{index.name}")
    index.enrich(text_field="body")
    assert sorted(ids(index.search(vector=QUERY, filter="dept!=HR"))) == ["IT0", "IT1"]
    index.cluster.send("PUT", f"/{index.name}-2/_alias/{index.name}")
    index.enrich()
    with pytest.raises(FdidxError, match="-2 does not index the field 'dept'"):
        index.search(vector=QUERY, filter="dept!=HR")


def test_tenants_who_share_an_id_by_routing_get_their_own_text(index):
    owners_index(index, 0, settings={"index.number_of_shards": 2})
    by_shard = {}
    for tenant in "abcdef":
        shards = index.cluster.send("GET", f"/{index.name}/_search_shards", routing=tenant)["shards"]
        by_shard[shards[0][0]["shard"]] = tenant
    for tenant in by_shard.values():
        source = {"body": f"{FINDING} It is for {tenant}.", "kind": tenant, "vec": [1] * DIMENSION}
        put(index, {"same": source}, routing=tenant)
    index.enrich(parent_field="kind")
    for tenant in by_shard.values():
        (hit,) = index.search("pain", vector=QUERY, filter=f"kind={tenant}")
        assert hit.text.endswith(f"for {tenant}.")
