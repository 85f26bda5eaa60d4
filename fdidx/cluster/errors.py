"""The one place where OpenSearch's errors become ours."""

from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.retry import TransientError

BUSY_STATUSES = (429, 502, 503, 504)
BLOCKED = "cluster_block_exception"
NO_INDEX = "index_not_found_exception"


class ClusterError(FdidxError):
    """`status` is the HTTP status, or 0 if no answer came. `kind` is OpenSearch's name for the error."""

    status = 0
    kind = ""


class BusyClusterError(ClusterError, TransientError):
    """The cluster is overloaded, out of reach or short of a shard."""


class TimedOutError(ClusterError):
    """No answer came in time. Only a long run asks again: a search would outlast its caller's timeout."""


def refusal(url: str, status: int, reply: object) -> ClusterError:
    """The error for a reply whose status is not 2xx."""
    detail = reply.get("error", "") if isinstance(reply, dict) else ""
    kind = detail.get("type", "") if isinstance(detail, dict) else ""
    reason = one_line(cause(detail)) or f"HTTP {status}"
    if status == 401:
        message = f"{url} rejected the credentials. Check `user` and FDIDX_PASSWORD."
        if url.startswith("http://127.0.0.1:92"):
            message += " The local server's URL must hold its password, as when it is started."
    elif kind == NO_INDEX:
        message = f"{url} has {reason}. Check its name, or create it with `ingest()`."
    elif "unable to find script" in reason:
        message = f"The cluster is {reason}. Install it with `recalibrate()`."
    elif "maxClauseCount" in reason:
        message = (
            f"The query has more words than OpenSearch allows ({reason}), and each counts for the title and for the "
            "text. Keep it under 500, or use `mode='fd'`."
        )
    elif kind.endswith("block_exception"):
        message = f"OpenSearch has blocked this ({reason}). Free disk space or lift the block, then try again."
    elif status == 413:
        message = f"{url} takes no request so large (HTTP 413). Raise the limit of its gateway."
    elif status == 403:
        message = f"{url} denied permission: {reason}. docs/adoption.md lists what fdidx needs."
    else:
        message = f"OpenSearch refused a request: {reason}"
    error = BusyClusterError(message) if status in BUSY_STATUSES and kind != BLOCKED else ClusterError(message)
    error.status, error.kind = status, kind
    return error


def require_whole(reply: Json, request: Json) -> Json:
    """A search's reply, unless it comes from only part of the index."""
    shards = reply["_shards"]
    # A shard that is lost between finding and fetching is not reported, but leaves fewer hits than it counted.
    counted = reply["hits"].get("total", {}).get("value", 0)
    expected = min(counted - request.get("from", 0), request.get("size", 10))
    is_short = len(reply["hits"]["hits"]) < expected
    if is_short or reply.get("timed_out") or shards["failed"] or shards["successful"] < shards["total"]:
        reasons = [cause(failure["reason"]) for failure in shards.get("failures", [])]
        why = reasons[0] if reasons else "a shard is missing or timed out"
        raise BusyClusterError(f"OpenSearch answered from only part of the index ({why}). Try again.")
    return reply


def cause(error: Json | str) -> str:
    """The innermost reason in an OpenSearch error."""
    if isinstance(error, str):
        return error
    inner = (error.get("failed_shards") or [{}])[0].get("reason") or error.get("caused_by")
    return (cause(inner) if inner else "") or str(error.get("reason") or error.get("type") or "")


def one_line(text: object) -> str:
    return " ".join(str(text).split())[:400]
