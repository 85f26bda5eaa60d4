"""The base install, made by hiding the extras' libraries from a new process."""

import subprocess
import sys

import pytest

from tests.corpus import SAMPLE, owners_index, url_of

HIDDEN = "botocore haystack ir_measures jinja2 langchain_core llama_index matplotlib openai pyarrow scipy"
HIDE = f"import sys; sys.modules.update(dict.fromkeys('{HIDDEN} sentence_transformers torch'.split()))\n"


def in_base_install(code, *arguments):
    return subprocess.run([sys.executable, "-c", HIDE + code, *map(str, arguments)], capture_output=True, text=True)


def command(*arguments, index=None):
    where = ["--index", index.name, "--url", url_of(index)] if index else []
    return in_base_install("from fdidx.cli.main import main; main()", *arguments, *where)


def test_the_base_install_ingests_enriches_and_searches(index, new_index, tmp_path):
    owners_index(theirs := new_index())
    (tmp_path / "queries").write_text("sleep\n")
    assert "60 written" in command("ingest", SAMPLE, index=index).stdout
    assert "120 written" in command("enrich", index=theirs).stdout
    assert "somnavex" in command("search", "sleep", index=index).stdout
    command("search", "--queries", tmp_path / "queries", "--run", tmp_path / "run", index=index)
    assert "somnavex" in (tmp_path / "run").read_text()


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("eval --queries queries", "eval"),
        ("tune --queries queries --qrels qrels", "eval"),
        ("audit", "eval"),
        ("ingest table --dry-run", "parquet"),
        ("enrich --scorer openai:any", "openai"),
        ("enrich --model another", "models"),
        ("status --aws-region eu-west-1", "aws"),
    ],
)
def test_a_command_names_its_missing_extra(index, tmp_path, monkeypatch, arguments, extra):
    monkeypatch.chdir(tmp_path)
    for name, content in {"queries": "sleep", "qrels": "1 0 d 1", "table": "PAR1"}.items():
        (tmp_path / name).write_text(content)
    if not arguments.startswith("ingest"):
        owners_index(index, 10)
        index.enrich()
    done = command(*arguments.split(), index=index)
    assert done.returncode == 1 and done.stderr.endswith(f"pip install '.[{extra}]'\n")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("extra", ["langchain", "llamaindex", "haystack"])
def test_an_adapter_names_its_missing_extra(extra):
    code = f"try: import fdidx.adapters.{extra}\nexcept ImportError as error: print(error)"
    assert f"pip install '.[{extra}]'" in in_base_install(code).stdout
