"""The models that a Translator can use, and the way through them from one language to another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgemt import languages
from edgemt.engines.base import Search
from edgemt.errors import InputError, LanguageError
from edgemt.loading import Model
from edgemt.routes import Direction, describe, find_direction

# In place of an adapter's name, this asks for none.
BASE = "base"


@dataclass(frozen=True, slots=True)
class Leg:
    model: Model
    direction: Direction
    adapter: str | None = None

    def search(self, asked: Search) -> Search:
        return replace(asked, adapter=self.adapter)


class Models:
    """Where several have a pair, the one with the fewest languages wins: it is the specialist.

    A language model serves only the pairs that dedicated models cannot, even through a pivot.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = sorted(models, key=_breadth)
        self._routes = [route for model in self._models for route in model.routes]
        self.sources = sorted({code for route in self._routes for code in route.sources})
        self.targets = sorted({code for route in self._routes for code in route.targets})
        self.adapters = sorted({name for model in models for name in model.adapters})
        self.has_causal = any(model.is_causal for model in models)

    def complete(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Fills in a language where the models leave only one choice."""
        if not source:
            sources = [code for code in self.sources if not target or self._has(code, target)]
            source = self._only(sources or self.sources, "source language (--from)")
        if not target:
            targets = [code for code in self.targets if self._has(source, code)]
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

    def pairs(self) -> dict[str, list[str]]:
        """Each source, which may be `*`, with its targets, also those through a pivot."""
        direct: dict[str, set[str]] = {}
        for route in self._routes:
            for source in route.sources:
                direct.setdefault(source, set()).update(route.targets)

        def reach(source: str) -> set[str]:
            first = direct[source] | direct.get(languages.ANY, set())
            return first.union(*(direct.get(pivot, ()) for pivot in first)) - {source}

        return {source: sorted(reach(source)) for source in self.sources}

    def check_adapter(self, name: str | None) -> None:
        if name not in (None, BASE, *self.adapters):
            known = f"These are available: {', '.join([*self.adapters, BASE])}."
            remedy = known if self.adapters else "Add one with edgemt-export --adapter NAME=PATH."
            raise InputError(f"No bundle here has an adapter {name!r}. {remedy}")

    def _route(self, source: str, target: str, adapter: str | None) -> list[Leg]:
        preferred = [one for one in self._models if not one.is_causal or adapter in one.adapters]
        for models in (preferred, self._models):
            if direct := _direct(models, source, target, adapter):
                return [direct]
            if languages.primary(source) != languages.primary(target):
                for pivot in ("en", *self.targets):
                    first = _direct(models, source, pivot, adapter)
                    if first and (second := _direct(models, pivot, target, adapter)):
                        return [first, second]
        raise LanguageError(
            f"No bundle here translates {source} to {target}. These pairs are available: "
            f"{describe(self._routes)}. `edgemt models` lists others to export."
        )

    def _has(self, source: str, target: str) -> bool:
        return _direct(self._models, source, target, None) is not None

    def _only(self, codes: Sequence[str], role: str) -> str:
        if len(codes) != 1 or codes[0] == languages.ANY:
            raise LanguageError(
                f"Name the {role}. These pairs are available: {describe(self._routes)}."
            )
        return codes[0]


def _direct(models: Sequence[Model], source: str, target: str, adapter: str | None) -> Leg | None:
    for model in sorted(models, key=lambda model: adapter not in model.adapters):
        if direction := find_direction(model.routes, source, target):
            return Leg(model, direction)
    return None


def _adapted(leg: Leg, name: str | None, is_last: bool = True) -> Leg:
    """With the adapter that is named or, failing that, the one for its target language."""
    adapters = leg.model.adapters
    if name == BASE:
        return leg
    # An adapter for some target languages would spoil the way into a pivot.
    if name and name in adapters and (is_last or not adapters[name]):
        return replace(leg, adapter=name)
    owners = {code: owner for owner, targets in adapters.items() for code in targets}
    code = languages.match(leg.direction.target, owners)
    return replace(leg, adapter=owners.get(code)) if code else leg


def _breadth(model: Model) -> tuple[bool, int]:
    return model.is_causal, sum(len(route.sources) * len(route.targets) for route in model.routes)
