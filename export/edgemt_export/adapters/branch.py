"""Adds side branches to a finished graph, whatever the precision of its own weights."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from edgemt.engines.base import Floats
from edgemt.engines.onnx.layout import adapted
from edgemt_export.onnx_writer.sites import Site

# An adapter's arrays: by the place where they act, then by their part in it.
Arrays = Mapping[str, Mapping[str, Floats]]


class Branch:
    """The nodes at one site. The last one's result takes the place of `unadapted`."""

    def __init__(self, graph: onnx.GraphProto, name: str, site: Site) -> None:
        self._graph, self._name = graph, name
        self.site = site
        self.unadapted = f"{name}/unadapted"
        self.nodes: list[onnx.NodeProto] = []

    def input(self, part: str, *shape: int | None) -> str:
        """An array of the adapter, zero by default.

        None is a size that each adapter chooses. Its default is 0, which leaves no work to do.
        """
        name = self.constant(part, np.zeros([size or 0 for size in shape]))
        self._graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def constant(self, part: str, values: ArrayLike) -> str:
        name = input_name(self._name, part)
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values, "float32"), name))
        return name

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        result = f"{self._name}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def product(self, rows: str, matrix: str, *added: str) -> str:
        """`matrix` comes from `as_operand`.

        With a factor of 1, onnxruntime has a special kernel for a single row, which adds in
        another order. A sentence would then get other bits alone than in a batch.
        """
        return self.op("Gemm", rows, matrix, *added, alpha=-1.0)


def as_operand(weight: Floats) -> Floats:
    """From [outputs, inputs] to what `Branch.product` takes."""
    return -weight.T


def input_name(site: str, part: str) -> str:
    return f"{site}/{part}"


def site_of(name: str) -> str:
    return name.partition("/")[0]


def splice(
    file: Path, sites: Mapping[str, Site], builders: Mapping[str, Callable[[Branch], None]]
) -> None:
    """Writes the adapted twin of a graph, with a branch at each site that has a builder."""
    model = onnx.load(file, load_external_data=False)
    names = {sites[name].result: name for name in builders}
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if name := names.get(node.output[0]):
            branch = Branch(model.graph, name, sites[name])
            builders[name](branch)
            branch.nodes[-1].output[0], node.output[0] = node.output[0], branch.unadapted
            nodes += branch.nodes
    graph = model.graph
    spliced = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    model.graph.CopyFrom(spliced)
    file.with_name(adapted(file.name)).write_bytes(model.SerializeToString())
