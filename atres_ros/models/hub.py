"""Where the pretrained models' files are, and how they load."""

import fnmatch
import json
import logging
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

from atres_ros.config import ModelsConfig
from atres_ros.errors import SetupError, one_line

log = logging.getLogger(__name__)
# Held while a model loads: transformers' lazy imports and `from_pretrained` are not thread-safe.
LOADING = threading.RLock()
WEIGHTS = "*.safetensors"  # never a pickled checkpoint
TOKENIZER = ("*token*.json", "*.model", "vocab.*", "merges.txt", "normalizer.json")
FILES = ("*config.json", *TOKENIZER, f"{WEIGHTS}.index.json", WEIGHTS)  # weights last: having them means having it all
# The commits that the package was measured with. Any other model is taken from its main branch.
REVISIONS = {
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
}


def download(name: str, folder: Path | None = None, retries: int = 2) -> Path:
    """Fetch a model from the Hugging Face hub, with a progress bar, into its cache or under `folder`."""
    from huggingface_hub import hf_hub_download, model_info

    log.info("downloading %s", name)
    try:
        # Not `snapshot_download`: it needs the tree listing, which a mirror may lack.
        info = model_info(name, revision=REVISIONS.get(name))
        files = [file.rfilename for file in info.siblings or () if "/" not in file.rfilename]
        for file in dict.fromkeys(["config.json", *(file for kind in FILES for file in fnmatch.filter(files, kind))]):
            path = hf_hub_download(name, file, revision=REVISIONS.get(name), local_dir=folder and folder / name)
        return Path(path).parent
    except Exception as error:  # the hub's, the network's and the disk's errors share no base
        if retries and getattr(getattr(error, "response", None), "status_code", 404) not in (401, 404):
            time.sleep(5)  # the hub answered, and may only be busy
            return download(name, folder, retries - 1)
        if folder and any((folder / name).glob(WEIGHTS)):
            log.warning("keeping %s as it is: %s", folder / name, one_line(error))
            return folder / name
        hint = "with no network, run `atres fetch FOLDER` elsewhere and give that folder as the models folder"
        raise SetupError(f"cannot download {name}: {one_line(error)}; {hint}") from error


def locate(name: str, config: ModelsConfig) -> Path:
    """The folder that holds a model. The network is used only when the model is nowhere on disk."""
    from huggingface_hub import try_to_load_from_cache

    if config.folder:
        folder = Path(config.folder).expanduser() / name
        if not (folder / "config.json").is_file():
            raise SetupError(f"{folder}: no model here; run `atres fetch {config.folder}`")
        return folder
    find = partial(try_to_load_from_cache, name, revision=REVISIONS.get(name))
    cached = find("model.safetensors")
    if isinstance(index := find("model.safetensors.index.json"), str):  # in several files
        shards = json.loads(Path(index).read_bytes())["weight_map"].values()
        cached = index if all(Path(index).with_name(shard).exists() for shard in set(shards)) else cached
    return Path(cached).parent if isinstance(cached, str) else download(name)


def load(loader: Any, folder: Path, **options: Any) -> Any:
    """Call a transformers class's `from_pretrained` on a folder, quietly."""
    from transformers.utils import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        with LOADING:
            return loader.from_pretrained(folder, **options)
    except Exception as error:
        raise SetupError(f"{folder}: the model does not load: {one_line(error)}") from error
