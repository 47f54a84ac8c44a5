"""Which language pairs a model translates, and the tokens that ask for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edgemt import languages


@dataclass(frozen=True, slots=True, kw_only=True)
class Marks:
    """Ids that go `before` the source's pieces, `after` its end token, or start the output."""

    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    forced: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Route:
    """Every one of `sources` translates into every one of `targets`."""

    sources: Mapping[str, Marks]
    targets: Mapping[str, Marks]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Route":
        def side(name: str) -> dict[str, Marks]:
            return {
                code: Marks(**{place: tuple(ids) for place, ids in marks.items()})
                for code, marks in data[name].items()
            }

        return cls(side("sources"), side("targets"))


@dataclass(frozen=True, slots=True)
class Direction:
    """One pair, in the model's own spelling of the two codes."""

    source: str
    target: str
    marks: Marks


def find_direction(routes: Iterable[Route], source: str, target: str) -> Direction | None:
    for route in routes:
        own_source = languages.match(source, route.sources)
        own_target = languages.match(target, route.targets)
        if own_source and own_target:
            into = route.targets[own_target]
            out_of = route.sources.get(own_source) or route.sources[languages.ANY]
            marks = Marks(
                before=out_of.before + into.before, after=out_of.after, forced=into.forced
            )
            return Direction(own_source, own_target, marks)
    return None


def describe(routes: Sequence[Route], most: int | None = None) -> str:
    """The pairs in words, such as `en -> de, fr`. Lists longer than `most` are counted."""

    def listed(side: Mapping[str, Marks]) -> str:
        if most and len(side) > most:  # Two codes with the same marks are one language.
            return f"{len(set(side.values()) - {Marks()}) or len(side)} languages"
        return ", ".join(sorted(side))

    targets: dict[str, dict[str, Marks]] = {}
    for route in routes:
        targets.setdefault(listed(route.sources), {}).update(route.targets)
    return "; ".join(f"{sources} -> {listed(into)}" for sources, into in targets.items())
