"""Every selection method on the four generated tables: in Python on loaded data, and as a command.

Weka is the peer where it has the method, with starting Java and loading left out. `commands` times `auto`.
"""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import netwinnow as nw
from benchmarks import weka
from benchmarks.bench_commands import SHAPES, flow_like
from benchmarks.harness import NETWINNOW, Comparison, run_process, timed
from netwinnow.data.writing import write_frame

IN_WEKA = {
    "chi2:10": ("ChiSquaredAttributeEval", "Ranker"),
    "gain-ratio:10": ("GainRatioAttributeEval", "Ranker"),
    "relieff:10[samples=100]": ("ReliefFAttributeEval -M 100", "Ranker"),
    "best-first:cfs": ("CfsSubsetEval", "BestFirst"),
    "ga:cfs[preset=paper]": ("CfsSubsetEval", "GeneticSearch"),
}
METHODS = (
    *IN_WEKA,
    *("fcbf", "fcbf-nb", "mrmr:10", "bnn", "goa", "exact:cfs", "best-first:consistency"),
    *("pso:cfs", "geometric-pso:cfs", "bees:cfs", "membrane-bees:cfs"),
    *("forward:tree[max_evaluations=100]", "ga:tree[max_evaluations=100]"),
)


def measure():
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        for shape, size in SHAPES.items():
            frame, csv, arff = flow_like(*size), Path(folder, "table.csv"), Path(folder, "table.arff")
            frame.write_csv(csv)
            write_frame(frame, arff)
            data = nw.read(csv, target="label")
            for method in METHODS:
                seconds, _ = timed(partial(nw.select, data, method), 1, warm_up=shape == "small")
                command = run_process(*NETWINNOW, "select", csv, "--target", "label", "--method", method)
                quality = f"as a command {command.seconds:.3g} s, peak {command.megabytes:,.0f} MB"
                peer = ("Weka", weka.select(*IN_WEKA[method], arff).seconds, 2) if method in IN_WEKA else ()
                yield Comparison(f"{method}, {shape}", seconds, *peer, quality=quality)
