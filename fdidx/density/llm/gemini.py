"""Gemini, by API key or Vertex."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from google import genai
from google.auth.exceptions import GoogleAuthError
from google.genai import errors, types

from fdidx.density.llm.prompt import INSTRUCTIONS, Question
from fdidx.density.llm.provider import (
    TIMEOUT_SECONDS,
    BilledError,
    QueueFullError,
    Reply,
    failure,
    require_funds,
    without_keys,
)
from fdidx.errors import FdidxError
from fdidx.retry import TransientError

DEFAULT_MODEL = "gemini-3.5-flash-lite"
_PRICES = {DEFAULT_MODEL: (0.30, 2.50)}  # As reported in January 2027.
_KEY = "GEMINI_API_KEY, or for Vertex GOOGLE_GENAI_USE_VERTEXAI, GOOGLE_CLOUD_PROJECT and your login"
_RUNNING = ("JOB_STATE_PENDING", "JOB_STATE_QUEUED", "JOB_STATE_RUNNING", "JOB_STATE_UNSPECIFIED")


class Gemini:
    longest_message = math.inf

    def __init__(self, model: str, url: str | None) -> None:
        self._model = model or DEFAULT_MODEL
        self.name = f"gemini:{self._model}"
        self.price = _PRICES.get(self._model)
        self._http = types.HttpOptions(base_url=url, timeout=TIMEOUT_SECONDS * 1000)
        self._lock = threading.Lock()
        self._made: genai.Client | None = None

    @property
    def _client(self) -> genai.Client:
        """Made on first use, so that a dry run or a cached one needs no key."""
        with self._lock:
            try:
                self._made = self._made or genai.Client(http_options=self._http)
            except (ValueError, GoogleAuthError):
                raise FdidxError(f"Gemini needs credentials. Set {_KEY}.") from None
            return self._made

    def ask(self, question: Question) -> Reply:
        try:
            response = self._client.models.generate_content(
                model=self._model, contents=question.message, config=_config(question)
            )
        except errors.APIError as error:
            return self._failure(error)
        except GoogleAuthError:
            raise FdidxError(f"Gemini needs credentials. Check {_KEY}.") from None
        except (httpx2.HTTPError, ValueError) as error:
            kind = TransientError if isinstance(error, httpx2.ConnectError) else BilledError
            raise kind(type(error).__name__) from None
        return _reply(response)

    def _failure(self, error: errors.APIError) -> Reply:
        body = error.details.get("error", error.details) if isinstance(error.details, dict) else {}
        details = body.get("details", []) if isinstance(body, dict) else []
        delay = next((detail["retryDelay"] for detail in details if "retryDelay" in detail), None)
        wait = delay or getattr(error.response, "headers", {}).get("retry-after")
        return failure(self.name, error.code, error.message or "", wait, spent="PerDay" in str(details), key=_KEY)

    def submit(self, label: str, questions: list[Question]) -> str:
        if self._client.vertexai:
            raise FdidxError("`batch` needs the Gemini API: on Vertex it would need a storage bucket. Leave it out.")
        requests = [
            types.InlinedRequest(contents=each.message, config=_config(each), metadata={"key": each.key})
            for each in questions
        ]
        with self._batch_call():
            try:
                job = self._client.batches.create(model=self._model, src=requests, config={"display_name": label})
            except errors.APIError as error:
                if error.code != 429:
                    raise
                require_funds(self.name, error.message or "")
                raise QueueFullError(
                    f"Gemini takes no more batch jobs ({without_keys(error.message or '')}). Run this again when your "
                    "other jobs have ended, or leave `batch` out."
                ) from None
        return str(job.name)

    def find(self, label: str) -> str | None:
        if self._client.vertexai:
            return None
        with self._batch_call():
            return next((job.name for job in self._client.batches.list() if job.display_name == label), None)

    def results(self, job_name: str) -> dict[str, Reply] | None:
        """Replies by key, since they come in any order. None while the job runs."""
        with self._batch_call():
            try:
                job = self._client.batches.get(name=job_name)
            except errors.APIError as error:
                if error.code == 404:
                    return {}
                if error.code == 429 or error.code >= 500:
                    return None
                raise
        if job.state is None or job.state.name in _RUNNING:
            return None
        items = (job.dest and job.dest.inlined_responses) or []
        return {each.metadata["key"]: _reply(each.response) for each in items if each.metadata and each.response}

    @contextmanager
    def _batch_call(self) -> Iterator[None]:
        try:
            yield
        except errors.APIError as error:
            is_the_key = error.code in (401, 403) or "API key" in (error.message or "")
            why = f"Check {_KEY}" if is_the_key else without_keys(error.message or "Try again")
            raise FdidxError(f"Gemini's Batch API failed (HTTP {error.code}). {why}.") from None
        except httpx2.HTTPError as error:
            raise FdidxError(f"Gemini's Batch API failed ({type(error).__name__}). Try again.") from None


def _config(question: Question) -> types.GenerateContentConfig:
    return types.GenerateContentConfig(
        system_instruction=INSTRUCTIONS,
        response_mime_type="application/json",
        response_json_schema=question.schema,
        max_output_tokens=question.most_tokens[1],
        automatic_continuation=False,  # It would bill calls that `max_cost` cannot see.
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )


def _reply(response: types.GenerateContentResponse) -> Reply:
    usage, tokens = response.usage_metadata, None
    if usage and usage.prompt_token_count is not None:
        tokens = (
            usage.prompt_token_count,
            (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
        )
    reason = response.candidates[0].finish_reason if response.candidates else None
    match reason.name if reason else None:
        case "STOP":
            return Reply("complete", response.text or "", response.model_version, tokens)
        case "MAX_TOKENS" | "CONTINUATION":
            thoughts = (usage and usage.thoughts_token_count) or 0
            return Reply("truncated", "", response.model_version, tokens, thoughts / max(tokens[1] if tokens else 0, 1))
        case "RECITATION":
            return Reply("recited", "", response.model_version, tokens)
    return Reply("blocked", "", response.model_version, tokens)
