from netwinnow.cli.options import DEFAULT_READING, Files, Json, ReadingOptions
from netwinnow.cli.terminal import note, show_json, show_table


def rank(
    data: Files,
    /,
    *,
    score: str = "info-gain",
    drop: tuple[str, ...] = (),
    seed: int = 0,
    jobs: int | None = None,
    as_json: Json = False,
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """
    Args:
        score: info-gain (the default), chi2, gain-ratio, su or relieff.
        drop: A feature to leave out. Repeat it for more.
        seed: Fixes the rows that relieff samples.
        jobs: Threads to use; all cores by default.
    """
    from netwinnow.workflows.rank import rank

    result = rank(reading.read(data), score, drop=drop, seed=seed, jobs=jobs)
    if as_json:
        show_json(result)
    else:
        digits = 2 if score.startswith("chi2") else 6
        rows = enumerate(result.scores.items(), start=1)
        show_table(["", "Feature", score], ((i, name, f"{value:.{digits}f}") for i, (name, value) in rows), 2)
    for text in result.notes:
        note(text)
