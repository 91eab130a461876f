"""Capture to flows, and capture to alerts, beside NFStream with statistics on and dissection off.

In Python the peer only counts its flows, and as a script it writes them as CSV. It computes no windows and runs
no model.
"""

import struct
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nfstream import NFStreamer

import netwinnow as nw
from benchmarks.harness import DATA, JOBS, NETWINNOW, Comparison, run_process, timed

DARPA = DATA / "captures/darpa1998"
COPIES = 152
PEER_OPTIONS = {"statistical_analysis": True, "n_dissections": 0, "n_meters": JOBS}
PEER_SCRIPT = f"import sys, nfstream; nfstream.NFStreamer(sys.argv[1], **{PEER_OPTIONS}).to_csv(sys.argv[2])"


def write_repeated(source, copies, period, path):
    """A pcap's packets again and again, each copy `period` seconds later."""
    content = bytearray(source.read_bytes())
    header = struct.Struct((">" if content[0] == 0xA1 else "<") + "4I")
    places, at = [], 24
    while at < len(content):
        places.append(at)
        at += 16 + header.unpack_from(content, at)[2]
    with path.open("wb") as file:
        file.write(content[:24])
        for _ in range(copies):
            file.write(content[24:])
            for at in places:
                seconds, *rest = header.unpack_from(content, at)
                header.pack_into(content, at, seconds + period, *rest)
    return copies * len(places)


def nfstream_flows(path):
    return sum(1 for _ in NFStreamer(str(path), **PEER_OPTIONS))


def train(data):
    return nw.run(data, sensor="packets", folds=2, family_folds=0, jobs=JOBS).detector


def as_calls(what, path, detector, targets):
    peer, peer_flows = timed(partial(nfstream_flows, path), repeats=1, warm_up=False)
    ours, table = timed(partial(nw.flows, path, jobs=JOBS))
    quality = f"{len(table):,} flows of {table.width} columns, and {peer_flows:,} flows"
    yield Comparison(f"Flows from {what}", ours, "NFStream", peer, targets[0], quality)
    ours, found = timed(partial(nw.detect, detector, path))
    quality = f"{found.tally.alerts:,} alerts from {len(detector.features)} features"
    yield Comparison(f"Alerts from {what}", ours, "NFStream", peer, targets[1], quality)


def as_commands(what, path, detector, folder, repeats=1):
    """The peer's peak is that of the largest of its processes."""

    def best(*command):
        return min(run_process(*command) for _ in range(repeats))

    model, table = Path(folder, "model.nwm"), Path(folder, "flows.csv")
    nw.save_model(detector, model)
    peer = best(sys.executable, "-c", PEER_SCRIPT, path, table)
    for job, arguments in {"flows": (path, "--out", table), "detect": (model, path)}.items():
        ours = best(*NETWINNOW, job, *arguments)
        memory = f"peak {ours.megabytes:,.0f} and {peer.megabytes:,.0f} MB"
        yield Comparison(f"{job}, {what}, command", ours.seconds, "NFStream", peer.seconds, 2, memory)


def nsl_kdd_on_darpa():
    """How a model from NSL-KDD does on the connections of the DARPA list."""
    detector = nw.run(DATA / "nsl-kdd/KDDTrain+.txt", sensor="packets", jobs=JOBS).detector
    labelling = {"labels": DARPA / "tcpdump.list", "timezone": "UTC-5", "unmatched": "drop"}
    table = nw.flows(DARPA / "sample_data01.tcpdump", **labelling)
    seconds, found = timed(partial(nw.detect, detector, table))
    alerted, flows = Counter(table["label"].gather(found.alerts["row"] - 1)), Counter(table["label"])
    quality = ", ".join(f"{label} {alerted[label]} of {count}" for label, count in flows.most_common())
    return Comparison("An NSL-KDD model on the DARPA sample", seconds, quality=f"alerts on {quality}")


def measure():
    yield nsl_kdd_on_darpa()
    with TemporaryDirectory() as folder:
        path, sample = Path(folder, "repeated.pcap"), Path(folder, "sample.pcap")
        small = DARPA / "sample_data01.tcpdump"
        detector = train(nw.read(DATA / "nsl-kdd/KDDTrain+_20Percent.txt"))
        packets = write_repeated(small, COPIES, 700, path)
        what = f"{packets / 1e6:.1f} million packets of DARPA"
        yield from as_calls(what, path, detector, (25, 20))
        yield from as_commands(what, path, detector, folder)
        yield from as_commands(f"{packets // COPIES:,} packets of DARPA", small, detector, folder, repeats=3)

        rules = nw.synthetic_capture(sample, connections=20_000)
        detector = train(nw.flows(sample, labels=rules))
        what = f"{write_repeated(sample, 10, 5000, path) / 1e6:.1f} million packets in short flows"
        yield from as_calls(what, path, detector, (2, 2))
        yield from as_commands(what, path, detector, folder)
