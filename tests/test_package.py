import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.corpus import url_of

ROOT = Path(__file__).parents[1]
PARTS = ("fdidx", "cli", "indexer", "mappings", "plugin_scripts")


def test_the_wheel_holds_every_file_and_runs_the_demo(tmp_path, url, cluster):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info" not in name}
        wheel.extractall(tmp_path / "site")
    files = (
        path.relative_to(source).as_posix() for part in PARTS for path in (source / part).rglob("*") if path.is_file()
    )
    assert packed == {"fdidx/" + name.removeprefix("fdidx/") for name in files}
    code = "import fdidx.cli.main as cli; print(cli.__file__); cli.main(['demo'])"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "FDIDX_URL": url}
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    cluster.send("DELETE", "/fdidx-demo")
    assert shown.startswith(str(tmp_path / "site")) and "fiction" in shown and "C: FD*" in shown


@pytest.mark.parametrize("command", [["--help"], ["status"], ["search", "sleep", "--mode", "bm25-fd"]])
def test_commands_that_embed_nothing_load_no_model_library(sample, command):
    where = ["--index", sample.name, "--url", url_of(sample)] if command != ["--help"] else []
    run = [sys.executable, "-X", "importtime", "-m", "fdidx.cli", *command, *where]
    imports = subprocess.run(run, check=True, capture_output=True, text=True).stderr
    assert "click" in imports
    unused = ("onnxruntime", "torch", "tokenizers", "google.genai", "scipy", "aiohttp.client")
    assert not [name for name in unused if name in imports]
