"""The command-line options that set up a Translator."""

import argparse
from pathlib import Path

from edgemt import console
from edgemt.engines import ENGINES
from edgemt.prompting import options
from edgemt.translator import Translator


def add_translator_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-m", "--model", action="append", help="a bundle; may be repeated (default: the store)")
    add("--adapter", metavar="NAME", help="one in the bundle, or base (default: the language's)")
    add("--glossary", type=Path, metavar="FILE", help="terms to give as asked: CSV or TSV")
    add("--memory", type=Path, metavar="FILE", help="translations to reuse: TMX, TSV or PO")
    add("--threads", type=console.positive, metavar="N", help="default: the cores, up to 8")
    add("--engine", choices=ENGINES)
    add("--max-loaded-mb", type=console.positive, metavar="N", help="unload bundles to stay within")
    add = parser.add_argument_group("prompts, for a language model").add_argument
    defaults = f"{options.MEMORY_SELECTOR} with a memory, or else {options.DOCUMENT_SELECTOR}"
    add("--selector", choices=options.SELECTORS, help=f"of examples (default: {defaults})")
    add("--examples", type=int, metavar="N", help=f"at most (default: {options.EXAMPLES})")
    add("--template", choices=options.TEMPLATES, help="default: chat, if the model has one")
    add(
        "--instruction",
        action=argparse.BooleanOptionalAction,
        help="the task in words (default: on)",
    )


def prompting_of(arguments: argparse.Namespace) -> options.Prompting:
    return options.Prompting(
        selector=arguments.selector,
        examples=arguments.examples,
        template=arguments.template,
        instruction=arguments.instruction,
    )


def open_translator(arguments: argparse.Namespace) -> Translator:
    return Translator(
        arguments.model,
        engine=arguments.engine,
        adapter=arguments.adapter,
        threads=arguments.threads,
        glossary=arguments.glossary,
        memory=arguments.memory,
        prompting=prompting_of(arguments),
        max_loaded_mb=arguments.max_loaded_mb,
    )
