"""One model as several systems: one for each adapter, selector, memory and kind of context."""

from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgemt.errors import InputError
from edgemt.models import BASE
from edgemt.prompting import options
from edgemt.prompting.options import DOCUMENT_SELECTORS, MEMORY_SELECTORS, Prompting
from edgemt_bench.report import distinct
from edgemt_bench.systems import System
from edgemt_bench.testset import short_name

NO_EXAMPLES = "none"
CONTEXTS = ("predicted", "reference")

_PROMPT_OPTIONS = ("memory", "selector", "context", "examples", "template", "instruction")


def check_setups(args: Namespace, systems: Sequence[System]) -> None:
    """Refuses what would have no effect, before it costs a run."""
    held = {name for system in systems for name in system.adapters}
    if unknown := set(args.adapter) - (held and {*held, BASE}):
        remedy = f"Use: {', '.join([*sorted(held), BASE])}." if held else "Leave --adapter out."
        raise InputError(f"No engine here has an adapter {min(unknown)!r}. {remedy}")
    given = [name for name in _PROMPT_OPTIONS if getattr(args, name) not in (None, [])]
    if not any(system.reads_prompts for system in systems):
        if given:
            raise InputError(f"--{given[0]} is for a language model. Name one, or leave it out.")
        return
    if not args.source:
        raise InputError("A language model's check sentences are no test set. Give --source FILE.")
    if args.forced_tokens or args.optimum:
        raise InputError("--forced-tokens and --optimum take no language model. Leave them out.")
    selectors = set(_selectors(args))
    if bool(args.memory) != bool(selectors.intersection(MEMORY_SELECTORS)):
        raise InputError(
            f"--memory goes with the selectors {', '.join(MEMORY_SELECTORS)}. "
            f"Give it with one of them, or give neither."
        )
    if args.context and selectors.isdisjoint(DOCUMENT_SELECTORS):
        raise InputError(f"--context needs --selector {' or '.join(DOCUMENT_SELECTORS)}. Give one.")
    if (args.context or set(args.selector) & set(DOCUMENT_SELECTORS)) and not args.documents:
        raise InputError("Examples from the document need its bounds. Give --documents FILE.")
    if "reference" in args.context and not args.reference:
        raise InputError("--context reference shows the model the references. Give --reference.")
    Prompting(examples=args.examples)


def with_adapters(system: System, names: Collection[str]) -> list[System]:
    """A system that holds none of them runs as it is."""
    own = [name for name in dict.fromkeys(names) if name in (*system.adapters, BASE)]
    if not own or not system.adapters:
        return [system]
    return [_changed(system, [name], {"adapter": name}, {"adapter": name}) for name in own]


def with_prompts(system: System, args: Namespace) -> list[System]:
    return list(_prompted(system, args)) if system.reads_prompts else [system]


def _prompted(system: System, args: Namespace) -> Iterator[System]:
    selectors = _selectors(args)
    for selector in selectors:
        prompting = {"template": args.template, "instruction": args.instruction}
        if selector == NO_EXAMPLES:
            prompting |= {"examples": 0}
        else:
            prompting |= {"selector": selector, "examples": args.examples or options.EXAMPLES}
        details = {key: str(value) for key, value in prompting.items() if value is not None}
        labels = [selector] if len(selectors) > 1 else []
        one = _changed(system, labels, {"prompting": prompting}, details)
        if selector in MEMORY_SELECTORS:
            yield from _with_memories(one, args.memory)
        elif selector in DOCUMENT_SELECTORS and args.documents:
            contexts = list(dict.fromkeys(args.context)) or CONTEXTS[:1]
            for context in contexts:
                labels, setting = [context] * (len(contexts) > 1), {"context": context}
                yield _changed(one, labels, setting, setting)
        else:
            yield one


def _with_memories(system: System, memories: Sequence[Path]) -> Iterator[System]:
    stems = [path.name.partition(".")[0] for path in memories]
    labels = stems if len(set(stems)) == len(stems) else distinct(list(map(short_name, memories)))
    for label, path in zip(labels, memories, strict=True):
        job, details = {"memory": str(path)}, {"memory": short_name(path)}
        yield _changed(system, [label] * (len(memories) > 1), job, details)


def _selectors(args: Namespace) -> list[str]:
    usual = options.MEMORY_SELECTOR if args.memory else options.DOCUMENT_SELECTOR
    return list(dict.fromkeys(args.selector)) or [usual]


def _changed(
    system: System, labels: Sequence[str], job: dict[str, Any], details: dict[str, str]
) -> System:
    return replace(
        system,
        name="+".join([system.name, *labels]),
        job={**system.job, **job},
        details={**system.details, **details},
    )
