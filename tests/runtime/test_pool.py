import gc
import weakref

import pytest
from tests.support.scripted import ScriptedEngine, make_tokenizer

from edgemt import InputError, Translator
from edgemt.loading import Model
from edgemt.pool import Pool


@pytest.fixture
def no_collector():
    """Memory must come back at once, not at some later collection."""
    gc.disable()
    yield
    gc.enable()


def test_the_least_recently_used_goes_before_another_loads(no_collector):
    pool, alive, loads = Pool(100), weakref.WeakValueDictionary(), []

    def model(name):
        def load():
            loads.append((name, sorted(alive)))
            tokenizer = make_tokenizer()
            alive[name] = engine = ScriptedEngine(tokenizer, str, {})
            return tokenizer, engine

        return Model([], load, size_mb=40, pool=pool)

    a, b, c = map(model, "abc")
    for used in (a, b, a, c, a, b):
        used.load()
    assert loads == [("a", []), ("b", ["a"]), ("c", ["a"]), ("b", ["a"])]

    in_use = a.load()
    b.load(), c.load()
    assert a.load() is in_use


def test_a_bundle_past_the_budget_is_refused(twin_bundle):
    with pytest.raises(InputError, match="past the budget of 0.001 MB"):
        Translator(twin_bundle("marian"), max_loaded_mb=0.001)


@pytest.mark.parametrize("engine", ["onnx", "ct2"])
def test_closing_frees_the_model_at_once(twin_bundle, engine, no_collector):
    with Translator(twin_bundle("marian"), engine=engine, threads=2) as translator:
        translator.translate_batch(["Yes.", "Good <b>morning</b>."])
        loaded = translator._models._models[0].load()
        parts = [weakref.ref(part) for part in (loaded, loaded.engine, loaded.tokenizer)]
        del loaded
    assert [part() for part in parts] == [None] * 3
