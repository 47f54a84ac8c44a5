"""What a step can do. A new kind is a row here, its options, and one function."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edgemt.errors import needs_extra
from edgemt_trainer.cleaning.options import Clean
from edgemt_trainer.distillation.options import Distill, Shrink
from edgemt_trainer.grouping.options import Group
from edgemt_trainer.making.options import Create, Extend
from edgemt_trainer.options import Data, Finetune, Sweep
from edgemt_trainer.recipes.options import Export, Sample, Score, Table
from edgemt_trainer.synthesis.options import Synthesize


@dataclass(frozen=True, slots=True)
class Kind:
    options: type
    # Takes the options and returns the outcome in words. By name, since it may import torch.
    function: str
    # Then it also takes the time that its minutes run from.
    trains: bool = False
    # Then it loads no model, and needs no process of its own.
    is_light: bool = False

    @property
    def module(self) -> str:
        return f"edgemt_trainer.{self.function.partition(':')[0]}"

    def run(self, options: Any, started: float | None = None) -> str:
        with needs_extra("train"):
            function = pkgutil.resolve_name(f"edgemt_trainer.{self.function}")
        return str(function(options, started) if self.trains else function(options))


KINDS: Mapping[str, Kind] = {
    "split": Kind(Data, "recipes.corpora:split", is_light=True),
    "sample": Kind(Sample, "recipes.corpora:sample", is_light=True),
    "clean": Kind(Clean, "cleaning.clean:clean"),
    "synthesize": Kind(Synthesize, "synthesis.synthesize:synthesize"),
    "group": Kind(Group, "grouping.group:group"),
    "create": Kind(Create, "making.create:create"),
    "extend": Kind(Extend, "making.extend:extend"),
    "sweep": Kind(Sweep, "sweep:sweep", trains=True),
    "finetune": Kind(Finetune, "finetune:finetune", trains=True),
    "shrink": Kind(Shrink, "distillation.shrink:shrink"),
    "distill": Kind(Distill, "distillation.distill:distill", trains=True),
    "export": Kind(Export, "recipes.exporting:export"),
    "score": Kind(Score, "recipes.scoring:score"),
    "table": Kind(Table, "recipes.table:tabulate", is_light=True),
}
