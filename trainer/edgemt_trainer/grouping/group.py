"""Sorts languages into groups, and sets the groups beside the linguistic families."""

import random
from collections.abc import Mapping
from dataclasses import asdict

from edgemt import console
from edgemt.errors import InputError, needs_extra
from edgemt_trainer.folders import claimed, write_json
from edgemt_trainer.grouping.families import family_of
from edgemt_trainer.grouping.options import GROUPS, Group
from edgemt_trainer.making.text import sample_text


def group(options: Group) -> str:
    """Writes groups.json, and returns the outcome in words."""
    names, shares = _by_mixture(options) if options.by == "mixture" else (_by_rule(options), {})
    groups: dict[str, list[str]] = {}
    for language, name in names.items():
        groups.setdefault(name, []).append(language)
    with claimed(options.output, asdict(options) | {"output": None}):
        write_json(options.output / GROUPS, groups)
    return f"{_describe(groups, shares)}\nThe groups are in {options.output / GROUPS}."


def _by_rule(options: Group) -> dict[str, str]:
    """The name of each language's group."""
    if options.by in ("pair", "all"):
        return {code: code if options.by == "pair" else "all" for code in options.languages}
    families = _families(options, "Sort by pair, or by mixture with --clusters.")
    if options.by == "family":
        return dict(zip(options.languages, families, strict=True))
    random.Random(options.seed).shuffle(families)
    return _numbered("random", dict(zip(options.languages, families, strict=True)))


def _by_mixture(options: Group) -> tuple[dict[str, str], dict[str, float]]:
    """Also the share of each language's sentences that fell in its group."""
    clusters = options.clusters or len(set(_families(options, "Give the number of --clusters.")))
    sample = sample_text(
        options.text, options.languages, options.seed, most_lines=options.sentences
    )
    with needs_extra("train"):
        from edgemt_trainer.embeddings import Embedder
        from edgemt_trainer.grouping.mixture import cluster_languages

    embedder, vectors = Embedder(options.encoder), {}
    for language, lines in sample.lines.items():
        console.note(f"Reading {len(lines):,} sentences in {language}.")
        vectors[language] = embedder.embed(lines)
    votes = cluster_languages(vectors, clusters, options.dimensions, options.seed)
    names = _numbered("cluster", {code: vote.cluster for code, vote in votes.items()})
    if (found := len(set(names.values()))) < clusters:
        console.note(f"Only {found} of the {clusters} clusters won a language.")
    return names, {code: vote.share for code, vote in votes.items()}


def _families(options: Group, remedy: str) -> list[str]:
    if unknown := [code for code in options.languages if not family_of(code)]:
        raise InputError(f"edgemt does not know the family of {', '.join(unknown)}. {remedy}")
    return [str(family_of(code)) for code in options.languages]


def _numbered(stem: str, labels: Mapping[str, object]) -> dict[str, str]:
    order = list(dict.fromkeys(labels.values()))
    return {code: f"{stem}-{order.index(label) + 1}" for code, label in labels.items()}


def _describe(groups: Mapping[str, list[str]], shares: Mapping[str, float]) -> str:
    rows = [["Group", "Language", "Family", "Sentences in it" if shares else ""]]
    rows += [
        [name, code, family_of(code) or "unknown", f"{shares[code]:.0%}" if shares else ""]
        for name, members in groups.items()
        for code in members
    ]
    families = [{family_of(code) for code in members} for members in groups.values()]
    distinct = set().union(*families)
    is_same = None not in distinct and sum(map(len, families)) == len(distinct) == len(groups)
    verdict = "are" if is_same else "are not"
    return f"{console.table(rows)}\nThese groups {verdict} the linguistic families."
