"""A small builder for ONNX graphs whose weights lie in a shared file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
import xxhash
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import helper, numpy_helper

from edgemt.engines.onnx.layout import WEIGHTS, Stored
from edgemt_export.model import Matrix
from edgemt_export.onnx_writer.sites import Site

_MICROSOFT = "com.microsoft"
_MICROSOFT_OPERATORS = {
    "FastGelu",
    "FusedMatMul",
    "MatMulIntegerToFloat",
    "MatMulNBits",
    "QGemm",
    "QuickGelu",
}
_ALIGNMENT = 64
# Each stored array is mapped on its own, which is not worth it for small ones.
_MAX_INLINE_BYTES = 4096


class Weights:
    """Appends arrays to a file, each only once."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets: dict[bytes, int] = {}

    def offset(self, array: NDArray[Any]) -> int:
        data = np.ascontiguousarray(array).data
        digest = xxhash.xxh3_128_digest(data)
        if digest not in self._offsets:
            self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
            self._offsets[digest] = self._file.tell()
            self._file.write(data)
        return self._offsets[digest]

    def table(self, matrix: Matrix) -> Stored:
        return Stored(
            rows=matrix.weight.shape[0],
            width=matrix.weight.shape[1],
            dtype=matrix.weight.dtype.name,
            offset=self.offset(matrix.weight),
            scales_offset=None if matrix.scales is None else self.offset(matrix.scales),
            biases_offset=None if matrix.bias is None else self.offset(matrix.bias),
        )


class Graph:
    """Values are names. Asking for the same operation twice gives the first one's result."""

    def __init__(self, weights: Weights, tapped: bool) -> None:
        self.weights = weights
        self.sites: dict[str, Site] = {}
        self.tapped = tapped
        self._proto = onnx.GraphProto(name="edgemt")
        self._known: dict[object, list[str]] = {}

    def input(self, name: str, *shape: int | str, dtype: DTypeLike = np.float32) -> str:
        """Known shapes let onnxruntime reuse its buffers."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._proto.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self.outputs({name: value})

    def outputs(self, values: Mapping[str, str]) -> None:
        """Renames each value where it is made, since a node to rename it would copy it."""
        renamed = {value: name for name, value in values.items()}
        for node in self._proto.node:
            for names in (node.input, node.output):
                names[:] = [renamed.get(known, known) for known in names]
        for key, site in self.sites.items():
            source, result = (renamed.get(end, end) for end in (site.source, site.result))
            self.sites[key] = replace(site, source=source, result=result)
        self._proto.output.extend(onnx.ValueInfoProto(name=name) for name in values)

    def tap(self, name: str, value: str) -> None:
        if self.tapped:
            self._proto.node.append(helper.make_node("Identity", [value], [name]))
            self._proto.output.append(onnx.ValueInfoProto(name=name))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> str:
        array = np.asarray(values, dtype)
        if array.nbytes > _MAX_INLINE_BYTES:
            return self.stored(array, self.weights.offset(array))
        return self._initializer(numpy_helper.from_array(array))

    def stored(self, array: NDArray[Any], offset: int) -> str:
        """A constant that already lies in the weights file."""
        tensor = onnx.TensorProto(
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
        )
        for key, value in {"location": WEIGHTS, "offset": offset, "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        return self._initializer(tensor)

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.ops(operator, 1, *inputs, **attributes)[0]

    def ops(self, operator: str, outputs: int, *inputs: str, **attributes: Any) -> list[str]:
        key = (operator, inputs, repr(attributes))
        if key not in self._known:
            self._known[key] = [f"v{len(self._known)}.{index}" for index in range(outputs)]
            domain = _MICROSOFT if operator in _MICROSOFT_OPERATORS else ""
            node = helper.make_node(operator, inputs, self._known[key], domain=domain, **attributes)
            self._proto.node.append(node)
        return self._known[key]

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.constant(shape))

    def save(self, path: Path) -> None:
        opsets = [helper.make_opsetid("", 24), helper.make_opsetid(_MICROSOFT, 1)]
        model = helper.make_model(self._proto, opset_imports=opsets, ir_version=11)
        path.write_bytes(model.SerializeToString())

    def _initializer(self, tensor: onnx.TensorProto) -> str:
        key = tensor.SerializeToString()
        if key not in self._known:
            tensor.name = f"c{len(self._known)}"
            self._known[key] = [tensor.name]
            self._proto.initializer.append(tensor)
        return self._known[key][0]
