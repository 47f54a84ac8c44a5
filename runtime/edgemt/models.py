"""The models that a Translator can use, and the way through them from one language to another."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edgemt import languages
from edgemt.bundle import Bundle
from edgemt.engines import open_engine
from edgemt.engines.base import Engine
from edgemt.errors import LanguageError
from edgemt.routes import Direction, Route, describe, find_direction
from edgemt.text.alphabet import Alphabet
from edgemt.tokenizer import Tokenizer


@dataclass(frozen=True, slots=True)
class Loaded:
    tokenizer: Tokenizer
    engine: Engine
    alphabet: Alphabet


class Model:
    """A tokenizer and an engine, loaded on first use."""

    def __init__(self, routes: Sequence[Route], load: Callable[[], tuple[Tokenizer, Engine]]):
        self.routes = routes
        self._load = load
        self._loaded: Loaded | None = None
        self._loading = threading.Lock()

    @classmethod
    def of_bundle(cls, bundle: Bundle, engine: str | None, threads: int) -> "Model":
        def load() -> tuple[Tokenizer, Engine]:
            tokenizer = bundle.tokenizer()
            return tokenizer, open_engine(bundle, engine, tokenizer.conventions, threads)

        return cls(bundle.routes, load)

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


class Models:
    """Where several have a pair, the one with the fewest languages wins: it is the specialist."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = sorted(models, key=_breadth)
        self._routes = [route for model in self._models for route in model.routes]
        self.sources = sorted({code for route in self._routes for code in route.sources})
        self.targets = sorted({code for route in self._routes for code in route.targets})

    def complete(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Fills in a language where the models leave only one choice."""
        if not source:
            sources = [code for code in self.sources if not target or self._direct(code, target)]
            source = self._only(sources or self.sources, "source language (--from)")
        if not target:
            targets = [code for code in self.targets if self._direct(source, code)]
            target = self._only(targets or self.targets, "target language (--to)")
        return source, target

    def legs(self, source: str, target: str) -> list[Leg]:
        """One leg or, where no model has the pair, two that meet in a pivot language."""
        if direct := self._direct(source, target):
            return [direct]
        if languages.primary(source) != languages.primary(target):
            for pivot in ("en", *self.targets):
                first, second = self._direct(source, pivot), self._direct(pivot, target)
                if first and second:
                    return [first, second]
        raise LanguageError(
            f"No bundle here translates {source} to {target}. These pairs are available: "
            f"{describe(self._routes)}. `edgemt models` lists others to export."
        )

    def _direct(self, source: str, target: str) -> Leg | None:
        for model in self._models:
            if direction := find_direction(model.routes, source, target):
                return Leg(model, direction)
        return None

    def _only(self, codes: Sequence[str], role: str) -> str:
        if len(codes) != 1 or codes[0] == languages.ANY:
            raise LanguageError(
                f"Name the {role}. These pairs are available: {describe(self._routes)}."
            )
        return codes[0]


def _breadth(model: Model) -> int:
    return sum(len(route.sources) * len(route.targets) for route in model.routes)
