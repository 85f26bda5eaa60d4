"""Gemini's and OpenAI's wire formats around a toy model. Its answers say nothing about a real one's."""

import json
import time
from collections import Counter

from tests.standins.server import StandIn


def toy_claims(sentences):
    return [
        {"sentence": int(number), "claim": sentence, "prob_fact": 0.9}
        for number, sentence in sentences.items()
        if any(character.isdigit() for character in sentence)
    ]


class Llm(StandIn):
    """`behave(sentences)` may return claims, raw text, an ending such as MAX_TOKENS, or an HTTP error.

    `before(path, request)` may return a whole reply.
    """

    def __init__(self, behave=lambda sentences: None, delay=0.0):
        super().__init__()
        self.behave, self.delay, self.served, self.usage = behave, delay, "toy-1", True
        self.calls, self.answered, self.bodies = [], Counter(), []
        self.before = lambda path, request: None
        self.open = self.most_open = 0
        self.jobs, self.polls_needed, self.lose_creation = {}, 1, False

    def answer(self, method, path, headers, body):
        if reply := self.before(path, json.loads(body or "{}")):
            return reply
        if path.endswith("/models"):
            return 200, {"data": [{"id": "toy"}]}
        if "batch" in path:
            return self._batch(path, body)
        request = json.loads(body)
        with self.lock:
            self.calls.append(time.monotonic())
            self.bodies.append(request)
            self.open += 1
            self.most_open = max(self.most_open, self.open)
        time.sleep(self.delay)
        with self.lock:
            self.open -= 1
            return self._openai(request) if "chat" in path else self._gemini(request)

    def _think(self, message):
        sentences = json.loads(message)
        outcome = self.behave(sentences)
        if isinstance(outcome, tuple) or outcome in ("MAX_TOKENS", "RECITATION", "BLOCKED"):
            return outcome, '{"claims": [{"sent'
        self.answered[message] += 1
        claims = toy_claims(sentences) if outcome is None else outcome
        return "STOP", outcome if isinstance(outcome, str) else json.dumps({"claims": claims})

    def _gemini(self, request):
        end, text = self._think(request["contents"][0]["parts"][0]["text"])
        if isinstance(end, tuple):
            return end
        reply = {"modelVersion": self.served}
        if self.usage:
            reply["usageMetadata"] = {"promptTokenCount": 400, "candidatesTokenCount": 90, "thoughtsTokenCount": 10}
        if end == "BLOCKED":
            return 200, reply | {"promptFeedback": {"blockReason": "SAFETY"}}
        return 200, reply | {"candidates": [{"finishReason": end, "content": {"parts": [{"text": text}]}}]}

    def _openai(self, request):
        end, text = self._think(request["messages"][1]["content"])
        if isinstance(end, tuple):
            return end
        reason = {"STOP": "stop", "MAX_TOKENS": "length"}.get(end, "content_filter")
        reply = {"model": self.served, "choices": [{"finish_reason": reason, "message": {"content": text}}]}
        return 200, reply | ({"usage": {"prompt_tokens": 400, "completion_tokens": 100}} if self.usage else {})

    def _batch(self, path, body):
        if body:
            batch = json.loads(body)["batch"]
            name = f"batches/{len(self.jobs)}"
            replies = [
                {"metadata": each["metadata"], "response": self._gemini(each["request"])[1]}
                for each in reversed(batch["inputConfig"]["requests"]["requests"])
            ]
            self.jobs[name] = {"label": batch["displayName"], "replies": replies, "polls": 0}
            return (500, {"error": {"code": 500}}) if self.lose_creation else (200, {"name": name})
        if path.split("?")[0].endswith("/batches"):
            jobs = [{"name": name, "metadata": {"displayName": job["label"]}} for name, job in self.jobs.items()]
            return 200, {"operations": jobs}
        job = self.jobs[name := path[path.index("batches/") :]]
        job["polls"] += 1
        if job["polls"] <= self.polls_needed:
            return 200, {"name": name, "metadata": {"state": "BATCH_STATE_RUNNING"}}
        output = {"inlinedResponses": {"inlinedResponses": job["replies"]}}
        return 200, {"name": name, "metadata": {"state": "BATCH_STATE_SUCCEEDED", "output": output}}


def http_error(status, message="no", wait=None, quota=None, code=None):
    """One body that both SDKs read."""
    details = [{"retryDelay": f"{wait}s"}] if wait else []
    details += [{"violations": [{"quotaId": quota}]}] if quota else []
    body = {"error": {"code": code or status, "message": message, "details": details}}
    return status, body, {"retry-after": wait} if wait else {}
