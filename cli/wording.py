"""The library's messages in the command line's terms.

The library speaks Python, and marks its own names with backticks: `max_cost`, `mode="bm25"`, `enrich(bins=5)`.
Here they become --max-cost, --mode bm25 and `fdidx enrich --bins 5`.
"""

import ast
import re
import shlex
from collections.abc import Iterable

import click

_MARKED = re.compile(r"`(?P<name>\w+)(?:\((?P<keywords>[^`]*)\)|(?P<value>=[^`]+))?`")


def in_flags(message: str) -> str:
    """A message with each marked argument as its flag, and each marked call as its command."""
    context = click.get_current_context(silent=True)
    group = context and context.find_root().command
    if not context or not isinstance(group, click.Group):
        return message
    flags = _flags(group.commands.values())

    def translated(marked: re.Match[str]) -> str:
        try:
            if marked["keywords"] is not None:
                command = group.commands[marked["name"]]
                words = ["fdidx", marked["name"]]
                if "index" in context.meta and "index" in _flags([command]):
                    words += ["--index", context.meta["index"]]
                return f"`{shlex.join(words + _words(marked['keywords'], _flags([command])))}`"
            if marked["value"]:
                return shlex.join(_words(marked["name"] + marked["value"], flags))
            return flags[marked["name"]]
        except (KeyError, SyntaxError, ValueError):
            return marked[0]  # A field's name, or a user's own text.

    return _MARKED.sub(translated, message)


def _flags(commands: Iterable[click.Command]) -> dict[str, str]:
    """The commands' flags, by the names of their Python arguments."""
    options = (option for command in commands for option in command.params if isinstance(option, click.Option))
    return {flag.lstrip("-").replace("-", "_"): flag for option in options for flag in option.opts}


def _words(keywords: str, flags: dict[str, str]) -> list[str]:
    """Python's keyword arguments as a command's words. `...` stands for a value of the user's."""
    call = ast.parse(f"call({keywords})", mode="eval").body
    words = []
    for keyword in call.keywords if isinstance(call, ast.Call) else ():
        value = ast.literal_eval(keyword.value)
        words.append(flags[str(keyword.arg)])
        if value is not True:
            words.append("..." if value is ... else str(value))
    return words
