"""The steps that hand their work to another part of edgemt."""

from edgemt_export.checkpoints.routes import Pair
from edgemt_export.export import export as export_bundle
from edgemt_trainer.corpora.sets import read_sets
from edgemt_trainer.options import Data
from edgemt_trainer.recipes.kinds import Export


def split(options: Data) -> str:
    """Writes train, dev and test as parallel files, splitting off those that are not given."""
    sets = read_sets(options, needs_test=True)
    sets.save(list(sets.corpora), options.output, options)
    return ", ".join(f"{len(corpus.pairs):,} {role}" for role, corpus in sets.corpora.items())


def export(options: Export) -> str:
    bundle = export_bundle(
        options.model,
        options.output,
        int8=options.precision == "int8",
        engines=[options.engine],
        pair=Pair(source=options.source, target=options.target),
    )
    return f"{bundle.path}: {bundle.size_bytes / 1e6:.1f} MB"
