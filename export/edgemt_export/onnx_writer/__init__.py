"""Writes a Model as ONNX graphs that share one weights file."""

from pathlib import Path

from edgemt.engines.onnx import layout
from edgemt_export.model import Model
from edgemt_export.onnx_writer.graph import Graph, Weights
from edgemt_export.onnx_writer.output import output_graph, screen_graph, worth_screening
from edgemt_export.onnx_writer.transformer import decoder_graph, encoder_graph


def write_onnx(model: Model, folder: Path, tapped: bool = False) -> None:
    """With `tapped`, the graphs also put out each matrix's input and each layer's attention."""
    folder.mkdir(parents=True)
    builders = {
        layout.ENCODER: encoder_graph,
        layout.DECODER: decoder_graph,
        layout.OUTPUT: output_graph,
    }
    if worth_screening(model):
        builders[layout.SCREEN] = screen_graph
    with (folder / layout.WEIGHTS).open("wb") as file:
        weights = Weights(file)
        for name, build in builders.items():
            graph = Graph(weights, tapped)
            build(graph, model)
            graph.save(folder / name)
        decoder = model.stacks["decoder"]
        layout.Layout(
            decoder_heads=decoder.heads,
            decoder_head_width=decoder.head_width,
            decoder_layers=decoder.layers,
            has_screen=layout.SCREEN in builders,
            source_embedding=weights.table(model.matrices["encoder.embedding"]),
            target_embedding=weights.table(model.matrices["decoder.embedding"]),
            output=weights.table(model.matrices["output"]),
        ).save(folder)
