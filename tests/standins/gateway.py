"""A gateway in front of the real cluster, as a proxy or security layer would be."""

from urllib.parse import urlsplit

import urllib3

from fdidx.cluster.connection import without_credentials
from tests.standins.server import StandIn


def is_write(method, path, headers, body):
    """Whether a request writes documents, and does not only read them by an empty update."""
    return "_bulk" in path and any(line != b'{"doc":{}}' for line in body.splitlines()[1::2])


class Gateway(StandIn):
    """`before(method, path, headers, body)` may answer in the cluster's place, or just act. It logs in itself."""

    def __init__(self, target, before=lambda *_: None):
        super().__init__()
        url = urlsplit(target)
        self._login = urllib3.make_headers(basic_auth=url.username and f"{url.username}:{url.password}")
        self._target, self._before, self._http = without_credentials(url), before, urllib3.PoolManager(maxsize=8)

    def answer(self, method, path, headers, body):
        if refusal := self._before(method, path, headers, body):
            return refusal
        kind = {"content-type": headers.get("content-type", "application/json")}
        reply = self._http.request(method, self._target + path, body=body or None, headers=kind | self._login)
        return reply.status, reply.data
