"""What each matrix sees in use. The self-check's own sentences are left out, to keep it honest."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from edgemt.engines.base import Floats
from edgemt.engines.onnx.session import Arrays
from edgemt.tokenizer import Tokenizer
from edgemt_export.model import is_table
from edgemt_export.reference import Reference, Source, as_source
from edgemt_export.samples import Sample, Texts, choose_samples

_SENTENCES = 128
_RANDOM_TOKENS = 24


def calibration_for(tokenizer: Tokenizer, checked: Sequence[Sample], texts: Texts) -> list[Source]:
    """Those of the user's sentences that are to spare."""
    used = {sample.text for sample in checked}
    spare = [rest for lines in texts if (rest := [line for line in lines if line not in used])]
    samples = choose_samples(tokenizer.conventions.routes, spare, _SENTENCES) if spare else []
    return [as_source(tokenizer, sample) for sample in samples]


def matrix_inputs(
    reference: Reference, sources: Sequence[Source], scratch: Path
) -> Iterator[tuple[str, Floats]]:
    """Each layer matrix's name and inputs. They wait on disk, as together they are gigabytes."""
    matrices = reference.model.matrices
    names = [name for name in matrices if not is_table(name)]

    def append(outputs: Arrays) -> None:
        for name in names:
            if f"input:{name}" in outputs:
                with (scratch / name).open("ab") as file:
                    outputs[f"input:{name}"].tofile(file)

    scratch.mkdir()
    sources = [*sources, *islice(_random_sources(reference), _SENTENCES - len(sources))]
    reference.watch(reference.translate(sources), append)
    for name in names:
        inputs = np.fromfile(scratch / name, np.float32)
        (scratch / name).unlink()
        yield name, inputs.reshape(-1, matrices[name].weight.shape[1])
    scratch.rmdir()


def _random_sources(reference: Reference) -> Iterator[Source]:
    """Nonsense serves nearly as well as text. Low ids come more often, as they do in text."""
    matrices = reference.model.matrices
    rows = len(matrices.get("encoder.embedding", matrices["output"]).weight)
    generator = np.random.default_rng(0)
    for sample in cycle(reference.samples):
        ids = np.exp(generator.uniform(np.log(4), np.log(rows - 1), _RANDOM_TOKENS))
        yield ids.astype(int).tolist(), sample.direction.marks
