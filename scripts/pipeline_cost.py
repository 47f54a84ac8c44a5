"""Times the whole text pipeline against the bare model, in turns, and scores both.

python scripts/pipeline_cost.py BUNDLE SOURCE_FILE REFERENCE_FILE FROM TO
"""

import sys
import time
from pathlib import Path

from edgemt import Translator
from edgemt.files import read_lines
from edgemt_bench.quality import score

_LINES_A_TURN = 335

if __name__ == "__main__":
    bundle, source_file, reference_file, source, target = sys.argv[1:]
    lines, references = (read_lines(Path(name)) for name in (source_file, reference_file))
    translator = Translator(bundle, threads=1)
    translator.translate_batch(lines[:16], source, target)
    seconds, outputs = {True: 0.0, False: 0.0}, {True: [], False: []}
    for turn, first in enumerate(range(0, len(lines), _LINES_A_TURN)):
        for raw in (True, False) if turn % 2 else (False, True):
            started = time.perf_counter()
            part = lines[first : first + _LINES_A_TURN]
            results = translator.translate_batch(part, source, target, raw=raw)
            seconds[raw] += time.perf_counter() - started
            outputs[raw] += [result.text for result in results]
    for raw, name in ((True, "bare model"), (False, "pipeline")):
        bleu, chrf = (
            score(outputs[raw], references, target, each).value for each in ("BLEU", "chrF")
        )
        print(f"{name}: {seconds[raw]:.1f} s, BLEU {bleu:.2f}, chrF {chrf:.2f}")
