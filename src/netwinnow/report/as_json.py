"""Any result as JSON."""

from dataclasses import fields, is_dataclass

import msgspec


def to_json(result: object) -> str:
    """Undefined numbers become null. A top-level field whose metadata says `json: False` is left out."""
    if is_dataclass(result):
        result = {f.name: getattr(result, f.name) for f in fields(result) if f.metadata.get("json", True)}
    encoded = msgspec.json.encode(result, enc_hook=lambda numpy_value: numpy_value.tolist())
    return msgspec.json.format(encoded, indent=1).decode() + "\n"
