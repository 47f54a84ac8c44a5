"""The one place that imports onnxruntime, so that its telemetry is off before it starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

ort.disable_telemetry_events()  # Some Windows builds ignore the variable.

Arrays = Mapping[str, NDArray[Any]]


class Session:
    """One graph on the calling thread. Threads may run it at the same time."""

    def __init__(self, graph: Path) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        # The exporter chose the operators. Rewriting them costs start-up time and exactness.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # Shapes differ from run to run.
        options.log_severity_level = 3
        self._session = ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self.outputs, self._session.run(self.outputs, inputs), strict=True))

    def bind(self, inputs: Arrays, outputs: Arrays, fetched: Sequence[str]) -> "Binding":
        return Binding(self._session, inputs, outputs, fetched)


class Binding:
    """Repeated runs that read and write the given arrays in place. They must be contiguous."""

    def __init__(
        self, session: ort.InferenceSession, inputs: Arrays, outputs: Arrays, fetched: Sequence[str]
    ) -> None:
        self._session = session
        self._fetched = fetched
        self._arrays = inputs, outputs  # onnxruntime holds only their addresses.
        self._binding = binding = session.io_binding()
        for name in fetched:
            binding.bind_output(name)
        for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, array in arrays.items():
                assert array.flags.c_contiguous, name
                bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def run(self) -> Arrays:
        """Returns the `fetched` outputs."""
        self._session.run_with_iobinding(self._binding)
        if not self._fetched:
            return {}
        values = zip(self._fetched, self._binding.get_outputs(), strict=False)
        return {name: value.numpy().copy() for name, value in values}
