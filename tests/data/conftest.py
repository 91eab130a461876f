import pytest

from netwinnow.data.readers import text


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly, and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small file is read in many batches."""
    monkeypatch.setattr(text, "CHUNK_BYTES", 1024)
