"""Rewrites the output layer so that int8 suits it, without changing what the model computes.

Output matrices have a large common row, and a few columns that meet very large states. On
t5-small those cause nine tenths of all int8 error. The mean row shifts every logit alike, so it
can go; the columns' sizes are shared out between the matrix and the norm before it.
"""

from dataclasses import replace

import numpy as np

from edgemt_export.model import Model, Norm


def balance_output(model: Model, keep_tied: bool) -> Model:
    """With `keep_tied`, embeddings that share the matrix share the new one, and undo the change."""
    output = model.matrices["output"]
    last = f"decoder.{model.stacks['decoder'].layers - 1}.ffn"
    name = "decoder.final" if model.family.pre_norm else last
    norm = model.norms[name]
    mean = output.weight.mean(axis=0)
    weight = output.weight - mean
    spread = np.sqrt(np.einsum("vd,vd->d", weight, weight) / len(weight))
    state = np.abs(norm.gain) if norm.bias is None else np.hypot(norm.gain, norm.bias)
    factors = np.sqrt((spread + 1e-12) / (state + 1e-12))
    factors = np.clip(factors / np.median(factors), 1 / 16, 16)
    weight /= factors

    matrices = {**model.matrices, "output": replace(output, weight=weight)}
    undo = {}
    for stack in model.stacks:
        if keep_tied and model.matrices[f"{stack}.embedding"].weight is output.weight:
            matrices[f"{stack}.embedding"] = replace(matrices["output"], bias=None)
            undo[stack] = Norm(factors, mean)
    scaled = Norm(norm.gain * factors, None if norm.bias is None else norm.bias * factors)
    return replace(
        model,
        matrices=matrices,
        norms={**model.norms, name: scaled},
        table_affines=undo,
        state_factors=factors,
    )
