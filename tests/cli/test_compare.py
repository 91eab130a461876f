import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import netwinnow as nw

EXPERIMENT = """
data = "flows.csv"
methods = ["chi2:3", "ga:cfs[population=6,generations=2]"]
classifiers = "vfi"
target = "binary"
folds = 3
seed = 7
drop = "vlan"
judge-by = "f1"
past_only = true
out = "results"
"""


@pytest.fixture
def study(tmp_path, flows_csv):
    (tmp_path / "study").mkdir()
    shutil.copy(flows_csv, tmp_path / "study")
    path = tmp_path / "study/experiment.toml"
    path.write_text(EXPERIMENT, "utf-8-sig")
    return path


def scores(result):
    return [(cell["method"], cell["classifier"], cell["cv"]["folds"]) for cell in result["results"]]


def test_the_json_the_files_and_the_recorded_command_agree(cli, flows_csv):
    methods = "chi2:3,ga:cfs[population=6,generations=2]"
    options = ("--methods", methods, "--classifiers=vfi", "--folds=3", "--test", flows_csv)
    result = cli("compare", flows_csv, *options, "--json").json
    assert [cell["method"] for cell in result["results"]] == [*methods.split(",", 1), "all"]
    first = result["results"][0]
    assert (first["n_features"], first["test"]["rows"]) == (3, 2500)
    assert 0 < first["stability"] <= 1
    assert result == json.loads(Path("netwinnow-compare/result.json").read_text())
    table = pl.read_csv("netwinnow-compare/results.csv")
    assert table["cv_accuracy"].to_list() == [cell["cv"]["accuracy"] for cell in result["results"]]
    assert len(pl.read_csv("netwinnow-compare/significance.csv")) == 3 * len(result["significance"])

    again = cli(*shlex.split(result["command"])[1:], "--resume")
    assert again.out.startswith("Use ")
    assert "Took 12 selections" in again.err
    assert json.loads(Path("netwinnow-compare/result.json").read_text())["results"] == result["results"]


def test_an_experiment_file_is_the_same_in_python_and_typed_options_win(cli, study):
    result = cli("compare", study, "--seed=0", "--json").json
    chosen = [result["settings"][key] for key in ("seed", "folds", "drop", "past_only")]
    assert (chosen, result["verdict"]["metric"]) == ([0, 3, ["vlan"], True], "f1")
    assert (study.parent / "results/report.html").exists()
    nw.save_comparison(nw.compare(study, seed=0), "python")
    assert scores(json.loads(Path("python/result.json").read_text())) == scores(result)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("folds = 3", "fold = 3", "Did you mean 'folds'"),
        ("folds = 3", 'folds = "three"', "folds cannot be 'three'"),
        ("folds = 3", "folds 3", "line 6"),
        ('data = "flows.csv"', "", "names no data"),
    ],
)
def test_a_faulty_experiment_file_is_named_with_its_fault(cli, study, old, new, message):
    study.write_text(EXPERIMENT.replace(old, new))
    outcome = cli("compare", study)
    assert outcome.status == 2
    assert message in outcome.err
    assert study.name in outcome.err


def test_an_input_is_never_replaced(cli, flows_csv):
    shutil.copy(flows_csv, "results.csv")
    outcome = cli("compare", "results.csv", "--out", ".")
    assert (outcome.status, "is an input" in outcome.err) == (2, True)
    assert Path("results.csv").read_bytes() == flows_csv.read_bytes()


def test_help_imports_no_numerical_library():
    code = "import sys, netwinnow.cli.compare; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
