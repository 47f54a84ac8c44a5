"""Folds several of the teacher's layers into each of the student's, by least squares.

A student's block takes the heads or units that do the most in its group of layers. Then, in one
forward pass, each matrix is solved to give from the student's inputs what the teacher had there.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from edgemt_export.families import Family
from edgemt_trainer.distillation.student import Block, Cut, block_of
from edgemt_trainer.training.batches import IGNORED
from edgemt_trainer.training.passes import decode, encode

# Pulls each matrix towards the teacher's own weights, where the sample says little.
_RIDGE = 0.01

Inputs = Mapping[str, Tensor]


@torch.no_grad()
def fit_layers(
    student: Any, teacher: Any, family: Family, cuts: Mapping[str, Cut], inputs: Inputs
) -> None:
    """`inputs` is one batch of several thousand tokens."""
    real = {"encoder": inputs["attention_mask"] > 0, "decoder": inputs["labels"] != IGNORED}
    folds = [
        _Fold(
            block_of(student, family, stack, layer, kind),
            [block_of(teacher, family, stack, taught, kind) for taught in group],
            kind,
            _head_width(teacher, family, stack, kind),
            real[stack],
            real["encoder" if kind == "cross" else stack],
        )
        for stack, cut in cuts.items()
        if stack == "decoder" or not cut.is_unchanged
        for layer, group in enumerate(cut.groups)
        for kind in family.names.blocks
        if (stack, kind) != ("encoder", "cross")
    ]
    mask, memory = inputs["attention_mask"], None
    for model, stage in ((teacher, _Fold.choose), (teacher, _Fold.record), (student, _Fold.solve)):
        with ExitStack() as hooks:
            for fold in folds:
                for hook in stage(fold):
                    hooks.enter_context(hook)
            if memory is None or not cuts["encoder"].is_unchanged:
                memory = encode(model, inputs["input_ids"], mask)
            decode(model, memory, mask, inputs["decoder_input_ids"])


@dataclass(eq=False)
class _Fold:
    """One block of the student. Each stage yields the hooks for one forward pass."""

    own: Block
    taught: Sequence[Block]
    kind: str
    # How many neighbouring units go together.
    unit_width: int
    # Which places of the batch hold tokens: for the queries, and for the keys and values.
    real: Tensor
    real_keys: Tensor
    _stream: Tensor = field(init=False)
    _scores: list[Tensor] = field(default_factory=list)
    _wanted: dict[nn.Linear, list[Tensor]] = field(default_factory=dict)

    def choose(self) -> Iterator[Any]:
        """Scores each unit by how far it moves the residual stream."""

        def score(linear: nn.Linear, active: Tensor, change: Tensor) -> None:
            size = _size(self._stream + change[self.real])
            moved = (active[self.real] / size).var(0) * linear.weight.square().sum(0)
            self._scores.append(moved.view(-1, self.unit_width).sum(1))

        for block in self.taught:
            yield self._watch_stream(block)
            yield _after(block.output, partial(score, block.output))

    def record(self) -> Iterator[Any]:
        """Copies the chosen units' weights, and notes what they give."""
        chosen = list(zip(self.taught, self._chosen(), strict=True))
        order = self._order()
        for place, own in enumerate(self.own.inputs):
            parts = [(block.inputs[place], units) for block, units in chosen]
            for name, weight in own.named_parameters():
                weight[order] = torch.cat([getattr(part, name)[units] for part, units in parts])
            for part, units in parts:
                yield _after(part, partial(self._note_units, own, self._real(place), units))
        columns = [block.output.weight[:, units] for block, units in chosen]
        self.own.output.weight[:, order] = torch.cat(columns, 1)
        yield self._watch_stream(self.taught[-1])
        yield _after(self.taught[-1].output, self._note_stream)

    def solve(self) -> Iterator[Any]:
        def solve_input(own: nn.Linear, real: Tensor, given: Tensor) -> None:
            wanted = torch.cat(self._wanted.pop(own), 1)[:, self._order().argsort()]
            _solve(own, given[real], wanted, wanted.new_ones(len(wanted), 1))

        def solve_output(given: Tensor) -> None:
            (wanted,) = self._wanted.pop(self.own.output)
            _solve(self.own.output, given[self.real], wanted - self._stream, 1 / _size(wanted))

        yield self._watch_stream(self.own)
        for place, own in enumerate(self.own.inputs):
            yield _before(own, partial(solve_input, own, self._real(place)))
        yield _before(self.own.output, solve_output)

    def _chosen(self) -> list[Tensor]:
        """For each of the teacher's blocks, the units that the student takes from it."""
        scores = torch.stack(self._scores)
        if self.kind == "self":  # T5's position biases belong to a head's number.
            best = scores.argmax(0) * scores.shape[1] + torch.arange(scores.shape[1]).to(
                scores.device
            )
        else:
            best = scores.flatten().topk(len(self.own.inputs[0].weight) // self.unit_width).indices
        taken = torch.zeros_like(scores, dtype=torch.bool).view(-1).index_fill(0, best, True)
        taken = taken.view_as(scores).repeat_interleave(self.unit_width, 1)
        return [row.nonzero()[:, 0] for row in taken]

    def _order(self) -> Tensor:
        """Where in the student each chosen unit goes."""
        units = torch.cat(self._chosen())
        return units if self.kind == "self" else torch.arange(len(units), device=units.device)

    def _real(self, place: int) -> Tensor:
        return self.real_keys if place else self.real

    def _watch_stream(self, block: Block) -> Any:
        return _before(block.entry, lambda given: setattr(self, "_stream", given[self.real]))

    def _note_units(
        self, own: nn.Linear, real: Tensor, units: Tensor, _: Tensor, out: Tensor
    ) -> None:
        self._wanted.setdefault(own, []).append(out[real][:, units])

    def _note_stream(self, _: Tensor, change: Tensor) -> None:
        self._wanted[self.own.output] = [self._stream + change[self.real]]


def _solve(linear: nn.Linear, given: Tensor, wanted: Tensor, row_weights: Tensor) -> None:
    """Ridge regression for the change of the weights."""
    error = (wanted - nn.functional.linear(given, linear.weight, linear.bias)) * row_weights
    if linear.bias is not None:
        given = nn.functional.pad(given, (0, 1), value=1)
    given = given * row_weights
    gram = (given.T @ given).double()
    gram += torch.diag(_RIDGE * (gram.diag() + 1e-4 * gram.diag().mean()) + 1e-20)
    change = torch.linalg.solve(gram, (given.T @ error).double()).T.float()
    linear.weight.add_(change[:, : linear.weight.shape[1]])
    if linear.bias is not None:
        linear.bias.add_(change[:, -1])


def _size(stream: Tensor) -> Tensor:
    return stream.square().mean(1, keepdim=True).sqrt() + 1e-12


def _head_width(model: Any, family: Family, stack: str, kind: str) -> int:
    if kind == "ffn":
        return 1
    heads = getattr(model.config, f"{stack}_attention_heads", None) or model.config.num_heads
    return len(block_of(model, family, stack, 0, kind).inputs[0].weight) // int(heads)


def _before(module: nn.Module, see: Callable[[Tensor], None]) -> Any:
    return module.register_forward_pre_hook(lambda _, given: see(given[0]))


def _after(module: nn.Module, see: Callable[[Tensor, Tensor], None]) -> Any:
    return module.register_forward_hook(lambda _, given, out: see(given[0], out))
