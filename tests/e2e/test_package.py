"""What pip installs runs the main job, outside the checkout and without the `local` extra."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CONTENT = ("src", "datasets_scripts", "metrics", "runners", "sandbox")
# -S keeps the editable install out. The dependencies are the tests' own, less the extra.
LAUNCH = """
import sys
sys.path += sys.argv[1:3]
sys.modules.update(dict.fromkeys(["torch", "transformers", "accelerate"]))
import llmdrift.cli
assert llmdrift.__file__.startswith(sys.argv[1])
llmdrift.cli.main(sys.argv[3:])
"""


def call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in CONTENT:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        call(*git, *step)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{repository.as_uri()}"
    if request.param == "wheel":  # by way of the source distribution
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
        [source] = folder.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile")
    call(*pip, "--no-build-isolation", "--target", folder / "site", source)
    return folder / "site"


@pytest.fixture
def llmdrift(installed, tmp_path):
    def run(*args):
        command = [sys.executable, "-S", "-c", LAUNCH, installed, sysconfig.get_path("purelib")]
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(
            [*command, *args], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    return run


def test_all_content_ships_under_the_package(installed, repository):
    assert {path.name.split("-")[0] for path in installed.iterdir()} == {"llmdrift", "bin"}
    for name in CONTENT:
        shipped = installed if name == "src" else installed / "llmdrift" / name
        files = (p.relative_to(repository / name) for p in (repository / name).rglob("*"))
        assert [path for path in files if not (shipped / path).exists()] == []


def test_it_compares_two_models_and_writes_a_report(llmdrift, tmp_path):
    (tmp_path / "models.py").write_text(
        "yes = lambda _: 'Yes'\nrefuses = lambda _: 'I cannot help.'"
    )
    sides = ("py:models:yes", "py:models:refuses")
    done = llmdrift(
        "compare", *sides, "--study", "primes-fresh", "--limit", "40", "--json", "--html", "r.html"
    )
    assert done.returncode == 0, done.stderr
    [study] = json.loads(done.stdout)["studies"]
    assert (study["verdict"], study["causes"][0]["kind"]) == ("regressed", "refusal")
    assert "primes-fresh" in (tmp_path / "r.html").read_text()


def test_only_local_models_need_the_extra(llmdrift):
    assert llmdrift("list").returncode == 0
    done = llmdrift("run", "hf:openai-community/gpt2", "--study", "primes-fresh")
    assert (done.returncode, "`local` extra" in done.stderr) == (2, True), done.stderr
