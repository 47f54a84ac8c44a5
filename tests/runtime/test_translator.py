import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from edgemt import BundleError, EdgemtError, InputError, LanguageError, Translator
from edgemt.limits import MAX_TEXT_CHARACTERS

TEXTS = ["Good morning.", "", "Where is the station? It is late.", "Thank you very much, Mr. Lee."]


@pytest.fixture(scope="module")
def translator(t5_small):
    return Translator(t5_small, threads=2)


def test_translate(translator):
    result = translator.translate("Good morning.", source="en", target="de")
    assert (result.text, result.warnings) == ("Guten Morgen.", [])
    assert 0.5 < result.confidence <= 1


def test_batches_and_threads_give_what_single_calls_give(translator):
    def one(text):
        return translator.translate(text, "en", "fr").text

    alone = list(map(one, TEXTS))
    assert [result.text for result in translator.translate_batch(TEXTS, "en", "fr")] == alone
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(one, TEXTS * 3)) == alone * 3


def test_auto_detects_each_text(translator):
    english, german = "Where is the station, please?", "Ich weiß nicht, wo der Bahnhof ist."
    results = translator.translate_batch([english, german], "auto", "de")
    assert [result.source for result in results] == ["en", "de"]
    assert "Bahnhof" in results[0].text and results[1].text == german
    with pytest.raises(LanguageError, match="es to de"):
        translator.translate("No sé dónde está la estación de trenes.", "auto", "de")


def test_mistakes_are_named(translator):
    with pytest.raises(LanguageError, match="en -> de, fr, ro"):
        translator.translate("Hi", "en", "xx")
    with pytest.raises(InputError, match="beam"):
        translator.translate("Hi", "en", "de", beam=0)
    with pytest.raises(InputError, match="Without raw"):
        translator.translate("word " * 600, "en", "de", raw=True)
    with pytest.raises(InputError, match="limit"):
        translator.translate("a" * (MAX_TEXT_CHARACTERS + 1), "en", "de")
    with pytest.raises(InputError, match="Unicode"):
        translator.translate("caf\udce9", "en", "de")
    with pytest.raises(TypeError, match="list"):
        translator.translate_batch("Hi", "en", "de")


def test_a_closed_translator_says_so(twin_bundle):
    with Translator(twin_bundle("marian")) as translator:
        assert translator.translate(" ").text == " "
    with pytest.raises(EdgemtError, match="closed"):
        translator.translate("Hi")


def flip_a_bit(bundle):
    data = bytearray((bundle / "onnx/weights.bin").read_bytes())
    data[len(data) // 2] ^= 1
    (bundle / "onnx/weights.bin").write_bytes(data)


def edit_manifest(**changes):
    def edit(bundle):
        fields = json.loads((bundle / "manifest.json").read_bytes())
        (bundle / "manifest.json").write_text(json.dumps(fields | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no bundle"),
        (flip_a_bit, "weights.bin fails its checksum"),
        (lambda bundle: (bundle / "tokenizer/source.model").unlink(), "missing"),
        (lambda bundle: (bundle / "manifest.json").write_text("{"), "damaged"),
        (edit_manifest(format_version=99, novelty=1), "Upgrade edgemt"),
        (edit_manifest(engines={}), "damaged"),
        (edit_manifest(checksums=[]), "damaged"),
    ],
)
def test_a_damaged_bundle_is_refused(twin_bundle, tmp_path, damage, message):
    bundle = shutil.copytree(twin_bundle("t5"), tmp_path / "bundle")
    damage(bundle)
    with pytest.raises(BundleError, match=message):
        Translator(bundle)


OFFLINE = """
import os, sys
def refuse(event, arguments):
    if event.startswith("socket."):
        os._exit(3)
sys.addaudithook(refuse)

class Watch:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Watch())

from edgemt import Translator
for engine in ("onnx", "ct2"):
    Translator(sys.argv[1], engine=engine).translate("Where is the station?", "auto", "de")
print(sorted({"torch", "transformers", "onnx", "huggingface_hub"} & set(sys.modules)))
"""


def test_the_runtime_is_light_and_offline(twin_bundle, tmp_path, monkeypatch):
    """With telemetry on, onnxruntime also stores a device id under the home folder."""
    bundle = twin_bundle("marian")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    printed = subprocess.check_output([sys.executable, "-c", OFFLINE, bundle], text=True)
    assert printed == "telemetry off: 1\n[]\n"
    assert list(tmp_path.iterdir()) == []
