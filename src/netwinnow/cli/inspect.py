from netwinnow.cli.options import DEFAULT_READING, Files, Json, ReadingOptions
from netwinnow.cli.terminal import say, show_json, show_table


def inspect(data: Files, /, *, as_json: Json = False, reading: ReadingOptions = DEFAULT_READING) -> None:
    from netwinnow.workflows.audit import audit

    found = audit(reading.read(data))
    if as_json:
        show_json(found)
        return
    say(
        f"{found.rows:,} rows, {len(found.features)} features, label '{found.label}', target {found.target}",
        "bold",
    )
    show_table(["Class", "Rows"], ((name, f"{rows:,}") for name, rows in found.classes.items()))
    say(f"\nFeatures: {', '.join(found.features)}")
    for name, reason in found.excluded.items():
        say(f"Left out {name}: {reason}")
