"""What a command loads, in a process of its own."""

import subprocess
import sys

import pytest

CODE = "import sys; from netwinnow.cli import console; console(); print(*sys.modules, file=sys.stderr)"
NUMBAS_COMPILER = "numba.np.polynomial"  # one of the modules that only compiling needs


def loaded_by(*arguments):
    done = subprocess.run([sys.executable, "-c", CODE, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stderr.splitlines()[-1].split())


@pytest.mark.parametrize(
    "command",
    [
        "rank",
        "select",
        "select --method ga:cfs",
        "select --method best-first:consistency",
        "run --folds 2",
        "run --folds 2 --classifier c45",
        "compare --methods chi2:5 --classifiers naive-bayes,c45,knn,nbtree,rules,vfi",
    ],
)
def test_cached_kernels_run_without_the_compiler_or_scikit_learn(command, cli, flows_csv):
    name, *options = command.split()
    assert cli(name, flows_csv, *options).status == 0  # which fills the cache
    loaded = loaded_by(name, flows_csv, *options)
    assert "numba" in loaded
    assert not loaded & {NUMBAS_COMPILER, "sklearn", "scipy.stats", "pandas", "joblib"}
    assert name == "compare" or "numba.np.arraymath" not in loaded  # which would import SciPy


def test_detect_does_without_scipy_special_too(cli, flows_csv):
    assert cli("run", flows_csv, "--method", "chi2:4", "--folds", 2, "--false-alarms", 0.05).status == 0
    arguments = "detect", "netwinnow-run/model.nwm", flows_csv
    assert cli(*arguments).status == 0
    assert not loaded_by(*arguments) & {NUMBAS_COMPILER, "sklearn", "scipy.special", "pandas"}


@pytest.mark.parametrize(("file", "status"), [(None, 0), ("missing.csv", 2)])
def test_leaving_quickly_keeps_the_status_and_other_exit_handlers(flows_csv, file, status):
    code = """
import atexit, sys
import netwinnow.cli as cli
main = cli.main
cli.main = lambda: (atexit.register(sys.stderr.write, "handled"), main())
cli.console()"""
    done = subprocess.run(
        [sys.executable, "-c", code, "inspect", file or flows_csv], capture_output=True, text=True
    )
    assert (done.returncode, "Features" in done.stdout) == (status, not file)
    assert done.stderr.endswith("handled")


def test_an_empty_cache_does_load_the_compiler(flows_csv, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert NUMBAS_COMPILER in loaded_by("rank", flows_csv)
