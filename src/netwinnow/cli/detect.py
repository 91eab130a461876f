import json
from pathlib import Path

from netwinnow.cli.terminal import note


def detect(model: Path, source: Path, /) -> None:
    """
    Args:
        model: A model.nwm that run wrote.
        source: A table that has the model's features.
    """
    from netwinnow.data.reading import read_frame
    from netwinnow.model.file import load_model

    detector = load_model(model)
    verdicts = detector.judge(read_frame(source))
    for row in verdicts.alerts.nonzero()[0].tolist():
        print(
            json.dumps(
                {
                    "row": row + 1,
                    "class": detector.classes[verdicts.codes[row]],
                    "score": verdicts.scores[row],
                }
            )
        )
    note(f"{len(verdicts.alerts):,} rows, {verdicts.alerts.sum():,} alerts")
