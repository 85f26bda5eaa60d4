"""Each caller is told in its own terms."""

import ast
import re
from pathlib import Path

import click
import pytest

from fdidx import FdidxError
from fdidx.cli.main import main
from fdidx.cli.wording import in_flags
from tests.corpus import owners_index, write_jsonl

ROOT = Path(__file__).parents[1]
# `local/` runs other programs, with their flags.
LIBRARY = [file for part in ("fdidx", "indexer") for file in (ROOT / part).rglob("*.py") if file.parent.name != "local"]


def messages():
    """Every string in the library but its docstrings, with 1 for each value that is filled in."""
    for file in LIBRARY:
        nodes = list(ast.walk(ast.parse(file.read_text())))
        skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
        skipped |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
        for node in set(nodes) - skipped:
            if isinstance(node, ast.JoinedStr):
                yield "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_the_library_names_no_flag_and_no_command():
    assert not [message for message in messages() if re.search(r"(?<![\w-])--[a-z]|`fdidx ", message)]


def test_every_call_and_keyword_that_the_library_suggests_has_a_command_line():
    suggested = [marked for message in messages() for marked in re.findall(r"`[a-z_]+[=(][^`]*`", message)]
    assert len(suggested) > 20
    with click.Context(main):
        assert not [marked for marked in suggested if in_flags(marked) == marked]


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("Check `text_field`.", "Check --text-field."),
        ("Use `mode='bm25-fd'` or `replace=True`.", "Use --mode bm25-fd or --replace."),
        ("`enrich(scorer='a b', model=...)`", "`fdidx enrich --scorer 'a b' --model ...`"),
        ("The field `fd`, and the ids `x=(` and `y(1)`", "The field `fd`, and the ids `x=(` and `y(1)`"),
    ],
)
def test_translation(python, shell):
    with click.Context(main):
        assert in_flags(python) == shell


def test_one_failure_in_python_and_at_the_command_line(index, cli):
    owners_index(index, 1)
    with pytest.raises(FdidxError, match=r"Add it with `enrich\(\)`"):
        index.search("pain")
    assert f"Add it with `fdidx enrich --index {index.name}`" in cli("search", "pain", index=index, status=1).stderr


def test_a_bad_record_in_python_and_at_the_command_line(index, cli, tmp_path):
    file = write_jsonl(tmp_path / "notes.jsonl", [{"id": "a", "notes": "Pain fell."}])
    assert index.ingest(file).problems[0].message.endswith("with `text_field`.")
    assert "with --text-field." in cli("ingest", file, index=index, status=1).stderr
    assert cli("ingest", file, "--json", index=index, status=1)["problems"][0]["message"].endswith("--text-field.")
