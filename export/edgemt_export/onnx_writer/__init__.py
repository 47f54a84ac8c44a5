"""Writes a Model as ONNX graphs that share one weights file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from edgemt.engines.onnx import layout
from edgemt_export.model import Model
from edgemt_export.onnx_writer.causal import causal_graph
from edgemt_export.onnx_writer.graph import Graph, Weights
from edgemt_export.onnx_writer.output import output_graph, screen_graph, worth_screening
from edgemt_export.onnx_writer.sites import Sites
from edgemt_export.onnx_writer.transformer import decoder_graph, encoder_graph


def write_onnx(
    model: Model, folder: Path, tapped: bool = False, encoder_states: bool = False
) -> None:
    """With `tapped`, the graphs also put out each matrix's input and each layer's attention.

    With `encoder_states`, the encoder also puts out its final `states`.
    """
    folder.mkdir(parents=True)
    builders: dict[str, Callable[[Graph, Model], None]] = {
        layout.ENCODER: partial(encoder_graph, with_states=encoder_states),
        layout.DECODER: decoder_graph,
    }
    if model.family.is_causal:
        builders = {layout.DECODER: causal_graph}
    builders[layout.OUTPUT] = output_graph
    if worth_screening(model):
        builders[layout.SCREEN] = screen_graph
    if has_shortlist := bool(model.shortlist) and model.matrices["output"].scales is not None:
        np.array(model.shortlist, "<i4").tofile(folder / layout.SHORTLIST)
        for name, twin in {layout.OUTPUT: output_graph, layout.SCREEN: screen_graph}.items():
            if name in builders:
                builders[layout.shortlisted(name)] = partial(twin, shortlisted=True)
    with (folder / layout.WEIGHTS).open("wb") as file:
        weights = Weights(file)
        sites = {}
        for name, build in builders.items():
            graph = Graph(weights, tapped)
            build(graph, model)
            graph.save(folder / name)
            if graph.sites:
                sites[name] = graph.sites
        Sites(sites, _query_factors(model)).save(folder)
        decoder, source_table = model.stacks["decoder"], model.matrices.get("encoder.embedding")
        layout.Layout(
            decoder_heads=decoder.key_heads,
            decoder_head_width=decoder.head_width,
            decoder_layers=decoder.layers,
            has_screen=layout.SCREEN in builders,
            has_shortlist=has_shortlist,
            source_embedding=weights.table(source_table) if source_table else None,
            target_embedding=weights.table(model.matrices["decoder.embedding"]),
            output=weights.table(model.matrices["output"]),
        ).save(folder)


def _query_factors(model: Model) -> dict[str, float]:
    power = -0.5 if model.family.scales_attention else 0
    return {name: stack.head_width**power for name, stack in model.stacks.items()}
