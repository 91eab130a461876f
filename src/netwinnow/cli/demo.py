from dataclasses import replace
from pathlib import Path

from netwinnow.cli.options import Json
from netwinnow.cli.run import show_run
from netwinnow.cli.terminal import note, progress_bars
from netwinnow.files import check_outputs


def demo(
    *, out: Path = Path("netwinnow-demo"), seed: int = 0, jobs: int | None = None, as_json: Json = False
) -> None:
    """
    Args:
        out: The folder for report.html, result.json and model.nwm; netwinnow-demo by default.
        seed: Fixes the flows and every random choice.
        jobs: Threads to use; all cores by default.
    """
    from netwinnow.data.synthetic import RELEVANT, synthetic_flows
    from netwinnow.report.run_page import run_outputs, save_run
    from netwinnow.workflows.run import run

    check_outputs(run_outputs(out), [])
    with progress_bars():
        result = run(synthetic_flows(seed=seed), seed=seed, jobs=jobs)
    result = replace(result, command=f"netwinnow demo --seed {seed}")
    show_run(result, save_run(result, out), as_json)
    note(f"The features planted in the flows were {', '.join(RELEVANT)}.")
