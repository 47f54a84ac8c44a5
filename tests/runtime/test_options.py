"""Adapters, sampling and stopping, from the Translator down."""

import asyncio
import threading
from dataclasses import replace

import pytest
from tests.support.scripted import scramble, scripted

from edgemt import AsyncTranslator, InputError, Sampling, Stop, StoppedError, Translator
from edgemt.bundle import AdapterEntry, Bundle
from edgemt.loading import Model
from edgemt.models import Models
from edgemt.routes import Marks, Route

TEXTS = ["Good morning.", "Thank you very much, my friend.", "Yes."]


def model(sources, targets, **adapters):
    sides = (dict.fromkeys(codes.split(), Marks()) for codes in (sources, targets))
    return Model([Route(*sides)], None, adapters)


MODELS = Models(
    [
        model("en", "de"),
        model("en", "de hr pl", legal=[], slavic=["hr", "pl"]),
        model("fr", "en", chat=[], slavic=["hr"]),
    ]
)


@pytest.mark.parametrize(
    ("source", "target", "asked", "used"),
    [
        ("en", "de", None, [None]),
        ("en", "de", "legal", ["legal"]),  # Not the specialist, which lacks it.
        ("en", "pl-PL", None, ["slavic"]),
        ("en", "pl", "legal", ["legal"]),
        ("en", "pl", "base", [None]),
        ("fr", "hr", "slavic", [None, "slavic"]),
        ("fr", "hr", "chat", ["chat", "slavic"]),
    ],
)
def test_which_adapter_each_leg_gets(source, target, asked, used):
    assert [leg.adapter for leg in MODELS.legs(source, target, asked)] == used


@pytest.mark.parametrize(
    ("name", "message"), [("lgeal", "chat, legal, slavic, base"), ("chat", "not for en to de")]
)
def test_an_adapter_that_cannot_serve_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        MODELS.legs("en", "de", name)


def test_retries_and_files_keep_the_adapter(tmp_path):
    translator, engine = scripted(lambda text: "", adapters={"legal": [], "german": ["de"]})
    (tmp_path / "page.html").write_text("<p>the <b>door</b> is open</p>")
    translator.translate_file(tmp_path / "page.html", tmp_path / "out.html", adapter="legal")
    assert {search.beam for search in engine.searches} == {1, 4}
    assert {search.adapter for search in engine.searches} == {"legal"}
    translator.translate("door", raw=True)
    assert engine.searches[-1].adapter == "german"


def test_ct2_refuses_what_it_cannot_do(twin_bundle, monkeypatch):
    bundle = Bundle.open(twin_bundle("marian"))
    adapters = {"own": AdapterEntry("lora", bundle.manifest.languages[0]["targets"])}
    adapted = replace(bundle, manifest=replace(bundle.manifest, adapters=adapters))
    monkeypatch.setattr(Bundle, "open", lambda path: adapted)
    with pytest.raises(InputError, match="cannot apply the adapter 'own'"):
        Translator(bundle.path, engine="ct2").translate("Yes.")
    with pytest.raises(InputError, match="cannot sample"):
        Translator(bundle.path, engine="ct2", adapter="base").translate(
            "Yes.", sampling=Sampling(1)
        )
    with pytest.raises(InputError, match="own, base"):
        Translator(bundle.path, adapter="other")


def test_the_seed_alone_decides_a_sample(twin_bundle):
    translator = Translator(twin_bundle("marian"), threads=2)

    def sampled(texts, seed):
        results = translator.translate_batch(texts, raw=True, sampling=Sampling(seed, 2.0))
        return [result.text for result in results]

    together = sampled(TEXTS * 2, 7)[:3]
    assert together == [sampled([text], 7)[0] for text in TEXTS] != sampled(TEXTS, 8)


@pytest.mark.parametrize("engine", ["onnx", "ct2"])
def test_an_engine_stops_inside_a_sentence_and_goes_on_working(twin_bundle, engine):
    class Impatient(Stop):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks == 6:
                self.cancel()
            super().check()

    translator, stop = Translator(twin_bundle("marian"), engine=engine), Impatient()
    whole = translator.translate("Yes.", raw=True)
    with pytest.raises(StoppedError):
        translator.translate("Yes.", raw=True, stop=stop)
    assert stop.checks < 9 < whole.output_tokens
    assert translator.translate("Yes.", raw=True, stop=Stop(1000)) == whole


def test_a_missed_deadline_leaves_no_file(tmp_path):
    (tmp_path / "in.txt").write_text("the door\n")
    with pytest.raises(StoppedError, match="deadline"):
        scripted(scramble)[0].translate_file(tmp_path / "in.txt", tmp_path / "out", stop=Stop(0))
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]


def test_mistaken_options_are_refused():
    translator = scripted(scramble)[0]
    with pytest.raises(TypeError, match="beams"):
        translator.translate("door", beams=2)
    with pytest.raises(InputError, match="one path"):
        translator.translate("door", beam=2, sampling=Sampling(1))
    for fields in ({"seed": -1}, {"seed": 1, "temperature": 0}, {"seed": 1, "top_k": 0}):
        with pytest.raises(InputError):
            Sampling(**fields)


def test_cancelling_a_task_stops_its_work_and_no_other():
    started, cancelled, shared = threading.Event(), threading.Event(), Stop()

    def script(text):
        started.set()
        cancelled.wait()
        return scramble(text)

    translator, engine = scripted(script)
    engine.batch_tokens = 1
    waiter = AsyncTranslator(translator)

    async def main():
        task = asyncio.create_task(waiter.translate("Red car. Open door. Save it.", stop=shared))
        await asyncio.to_thread(started.wait)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        cancelled.set()
        return [piece.text async for piece in waiter.stream("Now go. Never.", stop=shared)]

    assert asyncio.run(main()) == ["Opx hp. ", "Ofwfs."]
    assert len(engine.asked) == 1 + 2
