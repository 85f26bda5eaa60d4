"""Any server that speaks OpenAI's chat API: vLLM, Ollama, llama.cpp."""

import os
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from fdidx.density.llm.prompt import INSTRUCTIONS, Question
from fdidx.density.llm.provider import TIMEOUT_SECONDS, Reply, SlowError, failure
from fdidx.errors import FdidxError
from fdidx.retry import TransientError, retried

_KEY = "OPENAI_API_KEY"
_TRIES_WHILE_LOADING = 20


class OpenAiCompatible:
    price: tuple[float, float] | None = None
    longest_message: float = 4000
    """With the instructions and the reply, it fits Ollama's 4,096 tokens, past which a prompt is cut in silence."""

    def __init__(self, model: str, url: str | None) -> None:
        # No default address: text goes only where the user says.
        if not (url := url or os.environ.get("OPENAI_BASE_URL")):
            raise FdidxError("Name your model server with `llm_url`, such as http://localhost:8000/v1.")
        key = os.environ.get(_KEY) or "none"
        self._client = openai.OpenAI(base_url=url, api_key=key, timeout=TIMEOUT_SECONDS, max_retries=0)
        self._model = model or retried(self._only_model, 1, rate_limited_tries=_TRIES_WHILE_LOADING)
        self.name = f"openai:{self._model}"
        self._refused: set[str] = set()

    def _only_model(self) -> str:
        try:
            served = [model.id for model in self._client.models.list()]
        except openai.OpenAIError as error:
            if isinstance(error, openai.APIStatusError) and error.status_code == 503:
                _failure("the model server", error)
            served = [f"its list gave {type(error).__name__}", f"check `llm_url` and {_KEY}"]
        if len(served) != 1:
            raise FdidxError(f"Name one of the server's models ({', '.join(served[:10])}), as openai:MODEL.")
        return served[0]

    def ask(self, question: Question) -> Reply:
        """OpenAI's reasoning models refuse two settings that other servers need, and say which."""
        cap = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        settings: dict[str, Any] = {cap: question.most_tokens[1]}
        settings |= {} if "temperature" in self._refused else {"temperature": 0}
        try:
            response = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": question.message}],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "claims", "schema": question.schema, "strict": True},
                },
                **settings,
            )
        except openai.APIStatusError as error:
            is_unsupported = error.status_code == 400 and "support" in error.message.lower()
            refused = {name for name in ("max_tokens", "temperature") if name in settings and name in error.message}
            if is_unsupported and refused:
                self._refused |= refused
                return self.ask(question)
            return _failure(self.name, error)
        except (openai.OpenAIError, ValueError) as error:
            kind = SlowError if isinstance(error, openai.APITimeoutError) else TransientError
            raise kind(type(error).__name__) from None
        return _reply(response)


def _failure(name: str, error: openai.APIStatusError) -> Reply:
    words = error.body.get("message") if isinstance(error.body, dict) else None
    wait, spent = error.response.headers.get("retry-after"), error.code == "insufficient_quota"
    return failure(name, error.status_code, str(words or error.message), wait, spent=spent, key=_KEY)


def _reply(response: ChatCompletion) -> Reply:
    if not getattr(response, "choices", None):
        raise TransientError("the reply was not a chat completion")
    choice, usage = response.choices[0], response.usage
    tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else None
    text = choice.message.content or ""
    if choice.finish_reason == "stop" and not choice.message.refusal:
        return Reply("complete", text, response.model, tokens)
    if choice.finish_reason != "length":
        return Reply("blocked", "", response.model, tokens)
    return Reply("truncated", "", response.model, tokens, _thought_share(response))


def _thought_share(response: ChatCompletion) -> float:
    """OpenAI counts thinking, other servers send it in a field of its own, and some leave it in the text."""
    usage, message = response.usage, response.choices[0].message
    if usage and usage.completion_tokens_details and (counted := usage.completion_tokens_details.reasoning_tokens):
        return counted / max(usage.completion_tokens, counted)
    apart = str(getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None) or "")
    text = message.content or ""
    answer = text.partition("</think>")[2] if "<think>" in text or "</think>" in text else text
    return 1 - len(answer) / max(len(apart) + len(text), 1)
