"""Fetching the published checkpoint and start states from their publishers."""

import hashlib
import http.client
import tempfile
import urllib.request
from pathlib import Path

from huggingface_hub import hf_hub_download
from tqdm import tqdm

from ...system.errors import MultiverseError, first_line
from ...system.fixed import Array
from .spawns import ACTIONS, FRAMES, read_spawns

REPOSITORY, CHECKPOINT = "Enigma-AI/multiverse", "agent.pt"
HUB: str | None = None  # Hugging Face's own, or HF_ENDPOINT
SPAWNS_URL = (
    "https://raw.githubusercontent.com/EnigmaLabsAI/multiverse/39d9a01079eae196a8e132f2fcfd9c549f151e58/game/spawn"
)
SPAWN_HASHES = {
    f"1/{ACTIONS}": "7caabf75f45d4c8bae5c0b66dc2b5a3cbf3ab7dbf89521d6ba539c4f30048d75",
    f"1/{FRAMES}": "08e31f7ef447a1dffda3b51b4102ae4301f5804145b63c71acc5c278a294b1ee",
    f"2/{ACTIONS}": "619cdda3de7f55e48a753b64542354387294c2688a6e014af85b094996b8a486",
    f"2/{FRAMES}": "d8351be59118b4c2237800a9119937d472564e63c70a8d1911bc2d52ac3a95a2",
    f"3/{ACTIONS}": "60ff3ff40a48105e33feae08979dd4d7d7570984e10c950aae9308c08841400a",
    f"3/{FRAMES}": "0dd822892eb5201e23d5298da69523a4d43d740e37d7647d30a288a5b440991e",
}
_MOST_BYTES = 1 << 20


def download_checkpoint() -> Path:
    """Into Hugging Face's cache, which a user of Multiverse has it in already."""
    try:
        return Path(hf_hub_download(REPOSITORY, CHECKPOINT, endpoint=HUB))
    except Exception as error:  # its HTTP library's errors come through as they are
        raise MultiverseError(
            f"cannot download {CHECKPOINT} from {REPOSITORY} on Hugging Face ({first_line(error)}); "
            "try again, or fetch it yourself and give --checkpoint FILE"
        ) from error


def download_spawns() -> dict[str, Array]:
    """They are a megabyte, and the world holds them from here on, so they are not kept."""
    with tempfile.TemporaryDirectory() as folder:
        _download_spawn_files(Path(folder))
        return read_spawns(Path(folder))


def _download_spawn_files(folder: Path) -> None:
    for name, digest in tqdm(SPAWN_HASHES.items(), "start states", unit="file"):
        path, url = folder / name, f"{SPAWNS_URL}/{name}"
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                data = response.read(_MOST_BYTES)
            if hashlib.sha256(data).hexdigest() != digest:
                raise OSError("what came is not the published file")
        except (OSError, http.client.HTTPException) as error:
            raise MultiverseError(f"cannot download {url} ({error}); try again, or give --spawns FOLDER") from error
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
