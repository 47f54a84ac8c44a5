"""The list of tokens that `edgemt-train distill` leaves beside a student."""

from edgemt_export.checkpoints.locate import Checkpoint, read_json
from edgemt_export.errors import ExportError

SHORTLIST = "shortlist.json"


def read_shortlist(checkpoint: Checkpoint) -> list[int]:
    """Empty where there is none, or where an adapter has changed what the model writes."""
    path, size = checkpoint.folder / SHORTLIST, checkpoint.vocabulary_size("decoder")
    tokens = [] if checkpoint.adapter else read_json(path).get("tokens", [])
    if not isinstance(tokens, list) or not all(token in range(size) for token in tokens):
        raise ExportError(f"{path} does not list ids of this model. Delete it.")
    return sorted(set(tokens))
