"""Imported by the fork server alone, so that the steps share one import of torch and the rest."""

import gc
import importlib
from contextlib import suppress

from edgemt_trainer.recipes.kinds import KINDS

# What the steps would otherwise import on first use.
_LATE = (
    "edgemt.engines.onnx.engine",
    "torch._dynamo",
    *(
        f"transformers.models.{name}.modeling_{name}"
        for name in ("marian", "m2m_100", "mbart", "t5")
    ),
)

for _module in (*(kind.module for kind in KINDS.values()), *_LATE):
    importlib.import_module(_module)
with suppress(ImportError):
    from transformers.conversion_mapping import get_checkpoint_conversion_mapping

    # transformers compiles a thousand patterns before it loads its first model.
    get_checkpoint_conversion_mapping("t5")  # type: ignore[no-untyped-call]
# A collection would otherwise walk, and so copy, all these objects in every step.
gc.freeze()
