"""The models that a Translator can use, and the way through them from one language to another."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edgemt import languages
from edgemt.bundle import Bundle
from edgemt.engines import open_engine
from edgemt.engines.base import Engine, Search
from edgemt.errors import InputError, LanguageError
from edgemt.routes import Direction, Route, describe, find_direction
from edgemt.text.alphabet import Alphabet
from edgemt.tokenizer import Tokenizer

# In place of an adapter's name, this asks for none.
BASE = "base"


@dataclass(frozen=True, slots=True)
class Loaded:
    tokenizer: Tokenizer
    engine: Engine
    alphabet: Alphabet


class Model:
    """A tokenizer and an engine, loaded on first use.

    `adapters` gives, by name, the target languages for which each is used unasked.
    """

    def __init__(
        self,
        routes: Sequence[Route],
        load: Callable[[], tuple[Tokenizer, Engine]],
        adapters: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.routes = routes
        self.adapters = adapters or {}
        self._load = load
        self._loaded: Loaded | None = None
        self._loading = threading.Lock()

    @classmethod
    def of_bundle(cls, bundle: Bundle, engine: str | None, threads: int) -> "Model":
        def load() -> tuple[Tokenizer, Engine]:
            tokenizer = bundle.tokenizer()
            return tokenizer, open_engine(bundle, engine, tokenizer.conventions, threads)

        entries = bundle.manifest.adapters
        return cls(bundle.routes, load, {name: entry.targets for name, entry in entries.items()})

    def load(self) -> Loaded:
        with self._loading:
            if self._loaded is None:
                tokenizer, engine = self._load()
                self._loaded = Loaded(tokenizer, engine, Alphabet(tokenizer))
            return self._loaded


@dataclass(frozen=True, slots=True)
class Leg:
    model: Model
    direction: Direction
    adapter: str | None = None

    def search(self, asked: Search) -> Search:
        return replace(asked, adapter=self.adapter)


class Models:
    """Where several have a pair, the one with the fewest languages wins: it is the specialist."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = sorted(models, key=_breadth)
        self._routes = [route for model in self._models for route in model.routes]
        self.sources = sorted({code for route in self._routes for code in route.sources})
        self.targets = sorted({code for route in self._routes for code in route.targets})
        self.adapters = sorted({name for model in models for name in model.adapters})

    def complete(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Fills in a language where the models leave only one choice."""
        if not source:
            sources = [code for code in self.sources if not target or self._direct(code, target)]
            source = self._only(sources or self.sources, "source language (--from)")
        if not target:
            targets = [code for code in self.targets if self._direct(source, code)]
            target = self._only(targets or self.targets, "target language (--to)")
        return source, target

    def legs(self, source: str, target: str, adapter: str | None = None) -> list[Leg]:
        """One leg or, where no model has the pair, two that meet in a pivot language."""
        *first, last = self._route(source, target, adapter)
        legs = [*(_adapted(leg, adapter, is_last=False) for leg in first), _adapted(last, adapter)]
        if adapter not in (None, BASE, *(leg.adapter for leg in legs)):
            self.check_adapter(adapter)
            raise InputError(
                f"The adapter {adapter!r} is not for {source} to {target}. Name another, or none."
            )
        return legs

    def check_adapter(self, name: str | None) -> None:
        if name not in (None, BASE, *self.adapters):
            known = f"These are available: {', '.join([*self.adapters, BASE])}."
            remedy = known if self.adapters else "Add one with edgemt-export --adapter NAME=PATH."
            raise InputError(f"No bundle here has an adapter {name!r}. {remedy}")

    def _route(self, source: str, target: str, adapter: str | None) -> list[Leg]:
        if direct := self._direct(source, target, adapter):
            return [direct]
        if languages.primary(source) != languages.primary(target):
            for pivot in ("en", *self.targets):
                first = self._direct(source, pivot, adapter)
                if first and (second := self._direct(pivot, target, adapter)):
                    return [first, second]
        raise LanguageError(
            f"No bundle here translates {source} to {target}. These pairs are available: "
            f"{describe(self._routes)}. `edgemt models` lists others to export."
        )

    def _direct(self, source: str, target: str, adapter: str | None = None) -> Leg | None:
        for model in sorted(self._models, key=lambda model: adapter not in model.adapters):
            if direction := find_direction(model.routes, source, target):
                return Leg(model, direction)
        return None

    def _only(self, codes: Sequence[str], role: str) -> str:
        if len(codes) != 1 or codes[0] == languages.ANY:
            raise LanguageError(
                f"Name the {role}. These pairs are available: {describe(self._routes)}."
            )
        return codes[0]


def _adapted(leg: Leg, name: str | None, is_last: bool = True) -> Leg:
    """With the adapter that is named or, failing that, the one for its target language."""
    adapters = leg.model.adapters
    if name == BASE:
        return leg
    # An adapter for some target languages would spoil the way into a pivot.
    if name in adapters and (is_last or not adapters[name]):
        return replace(leg, adapter=name)
    owners = {code: owner for owner, targets in adapters.items() for code in targets}
    code = languages.match(leg.direction.target, owners)
    return replace(leg, adapter=owners.get(code)) if code else leg


def _breadth(model: Model) -> int:
    return sum(len(route.sources) * len(route.targets) for route in model.routes)
