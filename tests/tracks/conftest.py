import pytest

from multiverse_p2p import load_track


@pytest.fixture
def load(tmp_path):
    def from_text(name, text, **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_track(str(tmp_path / name), **options)

    return from_text
