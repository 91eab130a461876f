"""Capture to flows, and capture to alerts, beside NFStream with statistics on and dissection off.

The peer only counts its flows. It writes no table, computes no windows and runs no model.
"""

import struct
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nfstream import NFStreamer

import netwinnow as nw
from benchmarks.harness import DATA, JOBS, Comparison, timed

DARPA = DATA / "captures/darpa1998"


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
    streamer = NFStreamer(str(path), statistical_analysis=True, n_dissections=0, n_meters=JOBS)
    return sum(1 for _ in streamer)


def compare(name, path, packets, training, targets):
    detector = nw.run(training, sensor="packets", folds=2, family_folds=0, jobs=JOBS).detector
    peer, peer_flows = timed(partial(nfstream_flows, path), repeats=1, warm_up=False)
    what = f"{packets / 1e6:.1f} million packets {name}"
    ours, table = timed(partial(nw.flows, path, jobs=JOBS))
    quality = f"{len(table):,} flows of {table.width} columns, and {peer_flows:,} flows"
    yield Comparison(f"Flows from {what}", ours, "NFStream", peer, targets[0], quality)
    ours, found = timed(partial(nw.detect, detector, path))
    quality = f"{found.tally.alerts:,} alerts from {len(detector.features)} features"
    yield Comparison(f"Alerts from {what}", ours, "NFStream", peer, targets[1], quality)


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
        packets = write_repeated(DARPA / "sample_data01.tcpdump", 152, 700, path)
        yield from compare(
            "of DARPA", path, packets, nw.read(DATA / "nsl-kdd/KDDTrain+_20Percent.txt"), (25, 20)
        )

        rules = nw.synthetic_capture(sample, connections=20_000)
        packets = write_repeated(sample, 10, 5000, path)
        yield from compare("in short flows", path, packets, nw.flows(sample, labels=rules), (2, 2))
