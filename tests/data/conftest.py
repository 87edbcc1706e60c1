import pytest

from regcli.data import delimited


@pytest.fixture
def write(tmp_path):
    def write(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Blocks of about a kilobyte, so that a few hundred rows are a big file."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(delimited, "BYTES_A_COLUMN", 0)
    monkeypatch.setattr(delimited, "END_BYTES", 512)
