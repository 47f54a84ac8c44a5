"""Selectors, documents, memories and the peer that gets the same prompts."""

import json

import numpy as np
import pytest
import sacrebleu
from tokenizers import Tokenizer

from edgemt import Document, Prompting, Translator
from edgemt.prompting.prompts import Prompter
from edgemt.store import open_bundle
from edgemt_bench.arguments import measure_parser
from edgemt_bench.lineup import line_up
from edgemt_bench.recording import record_prompts
from edgemt_export.adapters import soft_prompt
from edgemt_export.export import export

SOURCES = ["One dog.", "Two cats.", "", "Three birds.", "Four fish."]
REFERENCES = ["Ein Hund.", "Zwei Katzen.", "", "Drei Vögel.", "Vier Fische."]
FILES = {
    "test.en": SOURCES,
    "test.de": REFERENCES,
    "test.ids": ["b", "b", "b", "b", "a"],
    "test.domains": ["pets", "pets", "wild", "wild", "wild"],
    "pets.tsv": ["en\tde", "One dog barks.\tEin Hund bellt."],
    "wild.tsv": ["en\tde", "Three birds!\tDrei Vögel!"],
}
DATA = "--from en --to de --source test.en --reference test.de --cache cache"


@pytest.fixture(scope="module")
def llama(twin, tmp_path_factory):
    return export(twin("llama"), tmp_path_factory.mktemp("bundle") / "llama").path


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    for name, lines in FILES.items():
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def measure(bench, tmp_path):
    def run(models, flags):
        status, out, error = bench(*models, *f"{DATA} --rounds 1 --json r.json {flags}".split())
        assert status == 0, error
        report = json.loads((tmp_path / "r.json").read_bytes())
        return {system["name"]: system for system in report["runs"][0]["systems"]}, out

    return run


def lined_up(models, flags, scratch):
    args = measure_parser().parse_args([*map(str, models), *f"{DATA} {flags}".split()])
    return line_up(args, scratch)


def test_each_choice_multiplies_only_the_systems_that_it_bears_on(llama, twin_bundle, tmp_path):
    flags = "--engine onnx --documents test.ids --selector none bm25 window"
    flags += " --memory pets.tsv wild.tsv --context reference predicted"
    _, systems = lined_up([llama, twin_bundle("t5")], flags, tmp_path)
    setups = ["none", "bm25+pets", "bm25+wild", "window+reference", "window+predicted"]
    assert [each.name for each in systems] == [*(f"llama/onnx+{it}" for it in setups), "t5/onnx"]


def test_the_window_holds_references_or_outputs_and_ends_with_its_document(llama, tmp_path):
    flags = "--documents test.ids --context reference predicted --template plain --no-instruction"
    data, systems = lined_up([llama], flags, tmp_path)
    tokenizer = open_bundle(llama).tokenizer()
    reference, predicted = (
        [b"".join(tokenizer.spell(ids)).decode().strip() for ids in job["prompts"]]
        for job in (record_prompts(system, data, beam=1) for system in systems)
    )
    assert reference[3] == (
        "[en] One dog.\n[de] Ein Hund.\n[en] Two cats.\n[de] Zwei Katzen.\n[en] Three birds.\n[de]"
    )
    assert reference[4] == predicted[4] == "[en] Four fish.\n[de]"
    assert "One dog." in predicted[3] and "Ein Hund." not in predicted[3]


def test_documents_give_the_same_alone_as_in_one_call(llama, measure):
    systems, _ = measure([llama], "--documents test.ids --raw")
    translator = Translator(llama, threads=1, prompting=Prompting(selector="window"))
    wanted = [
        result.text
        for lines in (SOURCES[:4], SOURCES[4:])
        for result in translator.translate_batch(lines, "en", "de", raw=True, document=Document())
    ]
    assert systems["llama/onnx"]["outputs"] == wanted
    assert systems["llama/onnx"]["same_output"] == {"alone and batched": 1}


def test_the_matrix_and_the_overlap_are_shown_again_from_the_report(llama, measure, bench):
    flags = "--memory pets.tsv wild.tsv --domains test.domains --only batches --raw"
    systems, out = measure([llama], flags)
    outputs = systems["llama/onnx+wild"]["outputs"]
    scores = [
        f"{sacrebleu.corpus_chrf(outputs[rows], [REFERENCES[rows]]).score:.1f}"
        for rows in (slice(2), slice(2, None))
    ]
    lines = [line.split() for line in out.splitlines()]
    assert ["llama/onnx+wild", *scores] in lines
    assert any(words[1:5] == ["de,", "for", "wild", "50.0%"] for words in lines)
    assert bench("compare", "r.json")[1] == out


def test_the_peer_is_given_the_prompts_and_caches_their_common_front(
    llama, twin, measure, tmp_path, monkeypatch
):
    ctranslate2 = pytest.importorskip("ctranslate2")
    from edgemt_bench.workers import stock_generator

    flags = f"--checkpoint {twin('llama')} --stock-ct2 --ct2-batch 2 --only batches"
    flags += " --memory pets.tsv --selector random"
    systems, out = measure([llama], flags)
    assert ", raw," in out and any(systems["stock-ct2"]["outputs"])

    read, generate = [], ctranslate2.Generator.generate_batch

    def watched(model, prompts, **options):
        read.extend((options["static_prompt"], prompt) for prompt in prompts)
        return generate(model, prompts, **options)

    monkeypatch.setattr(ctranslate2.Generator, "generate_batch", watched)
    layout = {"inter_threads": 1, "intra_threads": 1, "batch_size": 1, "beam": 1}
    stock_generator.load(lined_up([llama], flags, tmp_path)[1][-1].job | layout)([3])
    tokenizer = open_bundle(llama).tokenizer()
    prompt = Prompter(tokenizer, "en", "de").prompt
    wanted = prompt("Three birds.", [("One dog barks.", "Ein Hund bellt.")])
    ((front, rest),) = read
    theirs = Tokenizer.from_file(str(twin("llama") / "tokenizer.json"))
    assert list(map(theirs.token_to_id, front + rest)) == tokenizer.causal.unmarked(wanted)
    assert len(front) > len(prompt(""))


def test_adapters_are_systems(llama, twin, measure, tmp_path):
    ids = open_bundle(llama).tokenizer().encode("]")
    vectors = np.random.default_rng(0).normal(size=(len(ids), 64)).astype(np.float32)
    soft_prompt.save(tmp_path / "soft", ids, vectors, str(twin("llama")), "de", "plain")
    adapters = {"soft": tmp_path / "soft"}
    bundle = export(twin("llama"), tmp_path / "both", int8=False, adapters=adapters).path
    flags = "--adapter base soft --checkpoint soft --original --only batches --raw --limit 2"
    systems, _ = measure([bundle], flags)
    base, soft, original = (system["outputs"] for system in systems.values())
    assert list(systems) == ["both/onnx+base", "both/onnx+soft", "original"]
    assert base != soft == original


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--selector bm25", "--memory goes with"),
        ("--selector window --memory pets.tsv", "--memory goes with"),
        ("--selector window", "--documents"),
        ("--selector none --context reference", "--context needs"),
        ("--documents pets.tsv", "line for line"),
        ("--adapter legal", "has an adapter"),
        ("--examples 999", "0 to 64"),
        ("--forced-tokens 5", "no language model"),
        ("--train absent", "absent.en"),
        ("--memory pets.tsv --json pets.tsv", "overwritten"),
        ("--train test --html test.de.gz", "overwritten"),
    ],
)
def test_mistakes_are_named_before_measuring(bench, llama, flags, message):
    status, _, error = bench(llama, *f"{DATA} {flags}".split())
    assert status == 2 and message in error and "Round" not in error


def test_a_language_model_needs_a_test_set(bench, llama):
    status, _, error = bench(llama)
    assert status == 2 and "--source" in error


def test_a_dedicated_model_takes_no_examples(bench, twin_bundle):
    status, _, error = bench(twin_bundle("t5"), *f"{DATA} --memory pets.tsv".split())
    assert status == 2 and "--memory is for a language model" in error
