"""Every example in the docs runs, unless its first line says what it needs."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fdidx import Index
from fdidx.cli.main import main
from tests.corpus import SAMPLE, owners_index, write_jsonl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(?!# needs )(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples(page, index, url, tmp_path, monkeypatch, private_home, caplog):
    records = [
        json.loads(line) for line in Path(shutil.copy(SAMPLE, tmp_path / "corpus.jsonl")).read_text().splitlines()
    ]
    write_jsonl(tmp_path / "queries.jsonl", [{"id": r["id"], "text": r["title"]} for r in records[::4]])
    (tmp_path / "qrels.tsv").write_text("".join(f"{r['id']}\t{r['id']}\t1\n" for r in records[::4]))
    (tmp_path / "cli").symlink_to(ROOT / "cli")
    owners_index(Index(f"{index.name}-chunks", url))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FDIDX_URL", url)
    monkeypatch.delenv("FDIDX_VERSIONS")
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    caplog.set_level(logging.NOTSET, "fdidx")  # Puts it back after an example has set it.
    for language, code in BLOCK.findall(re.sub(r"my-(?=papers|chunks|store)", f"{index.name}-", page.read_text())):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            # `make test` is what runs this, in an environment that is active.
            script = re.sub(r"(?m)^(make test|source ).*", "", code).replace("make ", f"make -C '{ROOT}' ")
            subprocess.run(["bash", "-e", "-c", script], check=True)
        else:
            path, body = code.split("\n", 1) if language == "http" else (f"GET {index.name}-papers/_search", code)
            reply = index.cluster.send(
                "POST", f"/{path.split()[1]}", json.loads(body.replace("%SearchText%", "velotrin"))
            )
            assert reply["hits"]["hits"]


def test_the_readme_shows_a_real_context(sample):
    readme = (ROOT / "README.md").read_text()
    question, words = re.search(r'fdidx context "(.*)" .* --words (\d+)', readme).groups()
    shown = " ".join(re.findall(r"(?m)^>(.*)", readme))
    assert shown.split() == sample.context(question, int(words)).text.split()


def test_every_command_is_documented_and_every_documented_flag_exists():
    text = "".join(page.read_text() for page in PAGES)
    assert not [name for name in main.commands if f"`fdidx {name}" not in (ROOT / "docs/cli.md").read_text()]
    flags = {
        flag
        for command in [main, *main.commands.values()]
        for option in command.params
        for flag in option.opts + option.secondary_opts
    }
    others = {"--help", "--wait", "--only", "--count", "--dimension", "--cross"}
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) <= flags | others


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", target.read_text())
            ]
