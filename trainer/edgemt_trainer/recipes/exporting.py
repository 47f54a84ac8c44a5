"""The step that makes a bundle."""

from edgemt_export.checkpoints.routes import Pair
from edgemt_export.export import export as export_bundle
from edgemt_trainer.recipes.options import Export


def export(options: Export) -> str:
    bundle = export_bundle(
        options.model,
        options.output,
        int8=options.precision == "int8",
        engines=[options.engine],
        pair=Pair(source=options.source, target=options.target),
    )
    return f"{bundle.path}: {bundle.size_bytes / 1e6:.1f} MB"
