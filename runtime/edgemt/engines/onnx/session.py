"""The one place that imports onnxruntime, so that its telemetry is off before it starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort  # noqa: E402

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

    def bind(self, lasting: Arrays, outputs: Sequence[str]) -> "Binding":
        return Binding(self._session, lasting, outputs)


class Binding:
    """Repeated runs over `lasting` arrays. The output `NAME.next` is written into `NAME` itself."""

    def __init__(self, session: ort.InferenceSession, lasting: Arrays, outputs: Sequence[str]):
        self._session = session
        self._outputs = outputs
        self._binding = session.io_binding()
        self._values = {
            name: ort.OrtValue.ortvalue_from_numpy(array) for name, array in lasting.items()
        }
        for name in outputs:
            self._binding.bind_output(name)
        for name, value in self._values.items():
            self._binding.bind_ortvalue_input(name, value)
            if name.startswith("cache."):
                self._binding.bind_ortvalue_output(f"{name}.next", value)

    def run(self, inputs: Arrays) -> Arrays:
        for name, array in inputs.items():
            self._binding.bind_cpu_input(name, array)
        for name in self._outputs:
            self._binding.bind_output(name)
        self._session.run_with_iobinding(self._binding)
        values = self._binding.get_outputs()
        return {name: values[index].numpy() for index, name in enumerate(self._outputs)}
