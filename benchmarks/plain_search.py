"""The peer of `fdidx search`: plain_search.py URL INDEX TEXT."""

import sys

from opensearchpy import OpenSearch
from sentence_transformers import SentenceTransformer

url, index, text = sys.argv[1:]
vector = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", local_files_only=True).encode(text)
body = {"query": {"knn": {"embedding": {"vector": vector.tolist(), "k": 100}}}, "_source": {"excludes": ["embedding"]}}
for hit in OpenSearch(url).search(index=index, body=body)["hits"]["hits"]:
    print(hit["_score"], hit["_source"]["title"])
