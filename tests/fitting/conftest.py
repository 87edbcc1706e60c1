import pytest

from regcli.design import encoder


@pytest.fixture(autouse=True)
def sparse_dummies(monkeypatch):
    """These tables have few levels, and are meant to reach the sparse products too."""
    monkeypatch.setattr(encoder, "_FEW_DUMMIES", 0)
