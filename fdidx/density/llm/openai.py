"""Any server that speaks OpenAI's chat API: vLLM, Ollama, llama.cpp."""

import os

import openai

from fdidx.density.llm.prompt import INSTRUCTIONS, SCHEMA, Question
from fdidx.density.llm.provider import TIMEOUT_SECONDS, BilledError, Reply, failure
from fdidx.errors import FdidxError
from fdidx.retry import TransientError


class OpenAiCompatible:
    price: tuple[float, float] | None = None

    def __init__(self, model: str, url: str | None) -> None:
        # No default address: text goes only where the user says.
        if not (url := url or os.environ.get("OPENAI_BASE_URL")):
            raise FdidxError("Name your model server with `llm_url`, such as http://localhost:8000/v1.")
        key = os.environ.get("OPENAI_API_KEY") or "none"
        self._client = openai.OpenAI(base_url=url, api_key=key, timeout=TIMEOUT_SECONDS, max_retries=0)
        self._model = model or self._only_model()
        self.name = f"openai:{self._model}"

    def _only_model(self) -> str:
        try:
            served = [model.id for model in self._client.models.list()]
        except openai.OpenAIError as error:
            served = [f"its list gave {type(error).__name__}", "check `llm_url` and OPENAI_API_KEY"]
        if len(served) != 1:
            raise FdidxError(f"Name one of the server's models ({', '.join(served[:10])}), as openai:MODEL.")
        return served[0]

    def ask(self, question: Question) -> Reply:
        try:
            response = self._client.chat.completions.create(
                model=self._model,
                messages=[
                    {"role": "system", "content": INSTRUCTIONS},
                    {"role": "user", "content": question.message},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "claims", "schema": SCHEMA, "strict": True},
                },
                max_tokens=question.most_tokens[1],
                temperature=0,
            )
        except openai.APIStatusError as error:
            wait, spent = error.response.headers.get("retry-after"), error.code == "insufficient_quota"
            return failure(self.name, error.status_code, error.message, wait, spent=spent, key="OPENAI_API_KEY")
        except (openai.OpenAIError, ValueError) as error:
            kind = BilledError if isinstance(error, openai.APITimeoutError) else TransientError
            raise kind(type(error).__name__) from None
        if not getattr(response, "choices", None):
            raise TransientError("the reply was not a chat completion")
        choice, usage = response.choices[0], response.usage
        tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else None
        if choice.finish_reason == "stop" and not choice.message.refusal:
            return Reply("complete", choice.message.content or "", response.model, tokens)
        return Reply("truncated" if choice.finish_reason == "length" else "blocked", "", response.model, tokens)
