"""Scores one system on test sets, and notes what its training cost."""

import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgemt import Translator
from edgemt.errors import InputError
from edgemt_bench.machine import describe_machine
from edgemt_bench.mistakes import classify
from edgemt_bench.quality import score as corpus_score
from edgemt_bench.testset import spread
from edgemt_export.adapters.folders import LANGUAGES
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.corpora.directions import having
from edgemt_trainer.corpora.read import Corpus, read_corpus
from edgemt_trainer.folders import REPORT, write_json
from edgemt_trainer.recipes.lineage import count_seen, training_cost
from edgemt_trainer.recipes.options import METRICS, Score
from edgemt_trainer.recipes.table import ERROR_GROUPS, caveats
from edgemt_trainer.synthesis.translators import locate_model

Scores = dict[str, Any]


def score(options: Score) -> str:
    named = {"test": options.test, "general": [options.general] if options.general else []}
    found: dict[str, list[Scores]] = {role: [] for role in named}
    shares = _targets_by_model(options)
    for name, targets in shares.items():
        sets = [
            (role, target, corpus)
            for role, names in named.items()
            for target in targets
            for corpus in _read(names, target, options)
        ]
        sources = [[text for text, _ in corpus.pairs] for _, _, corpus in sets]
        seen = count_seen(options.run or Path(name), sources, options.source, targets[0])
        model = locate_model(name, options.source, targets[0])
        with model.opened(options.output, int8=options.precision == "int8") as opened:
            for (role, target, corpus), count in zip(sets, seen, strict=True):
                scores = _quality(opened.translator, corpus, target, options)
                found[role].append(scores | {"seen_sources": count})
    row = {
        "label": options.label or options.output.name,
        "machine": describe_machine(),
        "options": asdict(options),
        **{role: _summary(sets) if sets else None for role, sets in found.items()},
        "training": training_cost([options.run] if options.run else list(map(Path, shares))),
        "latency_ms": options.bundle and _median_latency_ms(options.bundle, options),
    }
    write_json(options.output / REPORT, row)
    return _describe(row)


def _targets_by_model(options: Score) -> dict[str, list[str]]:
    """Of several models, each serves the languages that it was trained for as a group."""
    if len(options.model) <= 1:
        return {str(options.bundle or options.model[0]): list(options.target)}
    owners = {
        code: name
        for name in options.model
        for code in read_json(Path(name, LANGUAGES)).get("targets", ())
    }
    shares: dict[str, list[str]] = {}
    for code in options.target:
        if code not in owners:
            raise InputError(f"None of the models is for {code}. Train each with group = true.")
        shares.setdefault(owners[code], []).append(code)
    return shares


def _read(names: Sequence[str], target: str, options: Score) -> list[Corpus]:
    """With several target languages, a test set may lack some that another has."""
    if len(options.target) > 1:
        names = having(names, options.source, target) or names
    corpora = [read_corpus(name, options.source, target) for name in names]
    most = options.test_pairs
    return [Corpus(one.origin, spread(one.pairs, most)) if most else one for one in corpora]


def _quality(translator: Translator, corpus: Corpus, target: str, options: Score) -> Scores:
    pair = options.source, target
    sources, references = zip(*corpus.pairs, strict=True)
    results = translator.translate_batch(sources, *pair, beam=options.beam, raw=options.raw)
    outputs = [result.text for result in results]
    scores = {"corpus": corpus.origin, "target": target, "pairs": len(outputs)}
    scores |= {name: asdict(corpus_score(outputs, references, target, name)) for name in METRICS}
    if options.bundle:
        texts = zip(sources, outputs, references, strict=True)
        groups = [{mistake.group for mistake in classify(*row, pair)} for row in texts]
        shares = {name: statistics.mean(name in row for row in groups) for name in ERROR_GROUPS}
        scores["error_shares"] = shares
    return scores | {"checksum": corpus.digest}


def _summary(sets: Sequence[Scores]) -> Scores:
    """Every set counts alike, whatever its size."""
    means = {name: {"value": statistics.mean(s[name]["value"] for s in sets)} for name in METRICS}
    errors = {
        name: statistics.mean(one["error_shares"][name] for one in sets)
        for name in sets[0].get("error_shares", ())
    }
    counts = {key: sum(one[key] for one in sets) for key in ("pairs", "seen_sources")}
    return {**counts, **means, "error_shares": errors, "sets": sets}


def _median_latency_ms(bundle: Path, options: Score) -> float:
    pair = options.source, options.target[0]
    sample = spread(_read(options.test, pair[1], options)[0].pairs, options.latency_sentences)
    seconds = []
    with Translator(bundle, threads=1) as translator:
        for text, _ in [sample[0], *sample]:  # The first call loads the model.
            began = time.perf_counter()
            translator.translate(text, *pair, beam=options.beam, raw=options.raw)
            seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds[1:])


def _describe(row: Mapping[str, Any]) -> str:
    scores = ", ".join(f"{name} {row['test'][name]['value']:.1f}" for name in METRICS)
    return "\n".join([scores, *caveats(row)])
