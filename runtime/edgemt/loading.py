"""One model: what is known of it beforehand, and what it is once loaded."""

import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from edgemt.bundle import Bundle
from edgemt.engines import ENGINES, open_engine
from edgemt.engines.base import Engine
from edgemt.pool import Pool
from edgemt.routes import Direction, Route
from edgemt.text.alphabet import Alphabet
from edgemt.tokenizer import Tokenizer


class Loaded:
    def __init__(self, tokenizer: Tokenizer, engine: Engine) -> None:
        self.tokenizer, self.engine = tokenizer, engine
        self.alphabet = Alphabet(tokenizer)
        self._directed: dict[tuple[str, str], Loaded] = {}

    def towards(self, direction: Direction) -> "Loaded":
        """With a tokenizer and an alphabet that know the scripts of this pair."""
        if not self.tokenizer.conventions.writings:
            return self
        pair = direction.source, direction.target
        if pair not in self._directed:
            self._directed[pair] = Loaded(self.tokenizer.between(*pair), self.engine)
        return self._directed[pair]


@dataclass(eq=False)
class Model:
    """A tokenizer and an engine, loaded on first use, and again if the pool has dropped them."""

    routes: Sequence[Route]
    open: Callable[[], tuple[Tokenizer, Engine]]
    # By name, the target languages for which each adapter is used unasked.
    adapters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    size_mb: float = 0
    pool: Pool = field(default_factory=Pool)
    # Whether it is a decoder-only language model, and the template of each of its soft prompts.
    is_causal: bool = False
    templates: Mapping[str, str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A weak reference: what the pool has dropped but a call still uses is not loaded twice.
        self._loaded: Callable[[], Loaded | None] = lambda: None
        self._loading = threading.Lock()

    @classmethod
    def of_bundle(cls, bundle: Bundle, engine: str | None, threads: int, pool: Pool) -> "Model":
        def load() -> tuple[Tokenizer, Engine]:
            tokenizer = bundle.tokenizer()
            return tokenizer, open_engine(bundle, engine, tokenizer.conventions, threads)

        conventions, entries = bundle.conventions, bundle.manifest.adapters.items()
        return cls(
            conventions.routes,
            load,
            adapters={name: entry.targets for name, entry in entries},
            size_mb=_size_mb(bundle, engine),
            pool=pool,
            is_causal=bool(conventions.causal),
            templates={name: entry.template for name, entry in entries},
        )

    def load(self) -> Loaded:
        with self._loading:
            loaded = self._loaded()
            if loaded is None:
                self.pool.hold(self.open, None, self.size_mb)
                loaded = Loaded(*self.open())
                self._loaded = weakref.ref(loaded)
            self.pool.hold(self.open, loaded, self.size_mb)
            return loaded


def _size_mb(bundle: Bundle, engine: str | None) -> float:
    """The bundle's files, less those of the engines that are not used."""
    unused = set(ENGINES) - {engine or next(iter(bundle.manifest.engines))}
    names = (name for name in bundle.manifest.checksums if name.partition("/")[0] not in unused)
    files = (bundle.path / name for name in names)
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6
