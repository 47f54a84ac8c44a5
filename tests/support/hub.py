"""Real checkpoints, for the tests that can reach them."""

from pathlib import Path

import pytest
from huggingface_hub import snapshot_download


def fetch(hub_id, *files):
    """The folder of a model's files. Skips the test if they cannot be downloaded."""
    patterns = list(files) or ["*.json", "*.model", "model.safetensors"]
    try:
        return Path(snapshot_download(hub_id, allow_patterns=patterns, ignore_patterns="*/*"))
    except OSError as error:
        pytest.skip(f"{hub_id} cannot be downloaded: {error}")
