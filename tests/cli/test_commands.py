import json
import subprocess
import sys

import jsonschema
import pytest

from pt2pc_ray.cli import COMMANDS
from tests import schemas
from tests.support.heads import command


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, cli):
    assert f"pt2pc {name}" in cli(name, "--help")


def test_help_and_inspect_import_neither_torch_nor_ray(chairs, run):
    script = (
        "import sys; from pt2pc_ray.cli import main\n"
        f"for words in ['--help'], ['train', '--help'], ['inspect', '{chairs.folder}'], ['inspect', '{run}']: "
        f"main(words)\n"
        "assert not {'torch', 'ray', 'numba'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_inspect(cli, chairs, run):
    counts = chairs.manifest.counts["chair"]
    row = next(line for line in cli("inspect", chairs.folder).splitlines() if line.split()[:1] == ["chair"])
    assert row.split()[1:] == [str(getattr(counts[split], what)) for what in ("shapes", "trees") for split in counts]
    assert (
        "regular_leg_base" in (described := cli("inspect", run)) and next(iter(chairs.facts().tree_counts)) in described
    )
    assert json.loads(cli("inspect", "a(b*2, c/d)", "--json"))["leaves"] == ["a/b", "a/b", "a/c/d"]


def test_an_error_is_one_line_with_no_traceback(chairs, tmp_path):
    (tmp_path / "mine.yaml").write_text("n_critics: 3")
    done = subprocess.run(
        command("train", "--data", chairs.folder, "--config", tmp_path / "mine.yaml"), capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr == f"error: {tmp_path}/mine.yaml: unknown key 'n_critics'. Did you mean 'n_critic'?\n"


def test_a_folder_of_something_else_is_left_alone(cli, chairs, run, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    for words in (
        ["train", "--data", chairs.folder],
        ["sweep", "--n-critic", 1],
        ["evaluate", run],
        ["generate", run],
        ["prepare", "synthetic"],
        ["demo"],
    ):
        with pytest.raises(SystemExit, match=r"holds thesis\.tex"):
            cli(*words, "--out", tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_the_schemas_are_current():
    assert {file.name: file.read_text(encoding="utf-8") for file in schemas.FOLDER.iterdir()} == schemas.current(), (
        "run `make schemas`"
    )


def test_what_is_stored_fits_its_schema(chairs, run):
    stored = {
        "dataset": (chairs.folder / "dataset.json").read(),
        "run": (run / "run.json").read(),
        "tree": json.dumps(chairs.facts().trees[0].to_json()),
    }
    for name, text in stored.items():
        validator = jsonschema.Draft202012Validator(json.loads((schemas.FOLDER / f"{name}.schema.json").read_text()))
        assert validator.is_valid(json.loads(text)) and not validator.is_valid({"children": 3})
