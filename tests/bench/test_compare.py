"""Reports with made-up timings, whose figures can be worked out by hand."""

import json

import html5lib
import pytest
import sacrebleu

from edgemt_bench.report import join
from edgemt_bench.rounds import same_output
from edgemt_bench.speed import Spread
from edgemt_bench.summary import summarize

WORSE = ["Der Hund schläft im Garten.", "Wir fahren heute spät nach Bonn."]


def test_speed_is_compared_round_by_round(report, system):
    """The ratio of the medians would be 2."""
    ours = system("ours", rounds=[(0.5, 0.5), (1, 1), (2, 2)])
    peer = system("peer", "stock_ct2", rounds=[(1.5, 1.5), (3, 3), (2, 2)])
    figures = summarize(join([report("a", ours, peer)])).systems[0]
    assert figures.single.speedup == Spread(3, 1, 3)
    assert figures.single.tokens_per_second == Spread(10, 5, 20)


def test_latency_percentiles(report, system):
    ours = system("ours", rounds=[[step / 1000 for step in range(101)]])
    latency = summarize(join([report("a", ours)])).systems[0].latency
    found = [latency.p50_ms.median, latency.p95_ms.median, latency.p99_ms.median]
    assert found == pytest.approx([50, 95, 99])


def test_same_output_counts_the_sentences_that_each_way_saw():
    alone, batched, shuffled = {0: "a", 2: "x"}, dict(enumerate("abcd")), dict(enumerate("zbcd"))
    assert same_output([alone], [batched, shuffled]) == {
        "alone and batched": 0.5,
        "batched and shuffled": 0.75,
        "all three": 0,
    }
    assert same_output([], [batched]) == {}


def test_machines_share_quality_but_not_speed(report, system):
    original = system("original", "original")
    joined = join([report("gpu", original), report("pi", system("ours", outputs=WORSE))])
    ours = summarize(joined).systems[1]
    expected = sacrebleu.corpus_bleu(WORSE, [original.outputs]).score - 100
    assert ours.grade.differences["BLEU"].value == pytest.approx(expected)
    assert ours.grade.worst_rows == [1]
    assert ours.single.speedup is ours.batched.speedup is None


def test_systems_of_one_name_are_told_apart(report, system):
    joined = join([report("pi", system("ours")), report("pc", system("ours"))])
    assert [each.name for each in joined.systems] == ["pi:ours", "pc:ours"]


@pytest.mark.parametrize("change", [{"references": WORSE}, {"sentences": ["One.", "Two."]}])
def test_different_data_is_refused(bench, report, system, change):
    status, _, error = bench(
        "compare", report("a", system("a")), report("b", system("b"), **change)
    )
    assert status == 2 and "different data" in error


@pytest.mark.parametrize(
    ("text", "message"),
    [("[1", "no report"), ("{}", "no report"), ('{"format_version": 9}', "newer")],
)
def test_other_files_are_refused(bench, tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    status, _, error = bench("compare", tmp_path / "a.json")
    assert status == 2 and message in error


def test_domains_are_scored_apart(report, system):
    path = report("a", system("ours", outputs=WORSE), domains=["pets", "travel"])
    scores = summarize(join([path])).systems[0].grade.by_domain
    expected = sacrebleu.corpus_chrf(WORSE[1:], [system("right").outputs[1:]]).score
    assert [scores["pets"]["chrF"], scores["travel"]["chrF"]] == pytest.approx([100, expected])


def test_without_references_nothing_is_called_bleu(bench, report, system, tmp_path):
    gpu = report("gpu", system("original", "original"), references=[])
    pi = report("pi", system("ours", outputs=WORSE), references=[])
    files = tmp_path / "both.json", tmp_path / "both.html"
    _, out, _ = bench("compare", gpu, pi, "--json", files[0], "--html", files[1])
    assert "BLEU" not in out + "".join(file.read_text("utf-8") for file in files)
    assert json.loads(files[0].read_bytes())["summary"]["systems"][1]["grade"]["identical"] == 0.5


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ("--max-bleu-loss=60", 0),
        ("--max-bleu-loss=0", 1),
        ("--max-p95-ms=101", 0),
        ("--max-p95-ms=99", 1),
        ("--max-memory-mb=200", 0),
        ("--max-memory-mb=199", 1),
    ],
)
def test_budgets_hold_for_bundles_alone(bench, report, system, budget, expected):
    original = system("original", "original", rounds=[(9, 9)], batch_mb=900)
    path = report("a", original, system("ours", outputs=WORSE))
    assert bench("compare", path, budget)[0] == expected


def test_a_budget_that_cannot_be_judged_is_an_error(bench, report, system):
    original = system("original", "original")
    for path, budget in [
        (report("no-baseline", system("onnx"), system("ct2")), "--max-bleu-loss"),
        (report("no-references", original, system("ours"), references=[]), "--max-bleu-loss"),
        (report("no-latency", system("ours", rounds=())), "--max-p95-ms"),
        (report("no-bundle", original), "--max-memory-mb"),
    ]:
        assert bench("compare", path, budget, 1000)[0] == 2, path.stem


def test_the_page_shows_markup_as_text(bench, report, system, tmp_path):
    markup = '<img src="x"> & </td><script>'
    systems = system(markup, outputs=[markup, ""]), system("original", "original")
    path = report("a", *systems, sentences=[markup, "Hi."], domains=[markup, "b"])
    bench("compare", path, "--html", tmp_path / "page.html")
    parser = html5lib.HTMLParser(strict=True, namespaceHTMLElements=False)
    page = parser.parse((tmp_path / "page.html").read_text("utf-8"))
    assert not {element.tag for element in page.iter()} & {"img", "script", "link"}
    assert markup in [cell.text for cell in page.iter("td")]
    assert markup in [text.text for text in page.iter("{http://www.w3.org/2000/svg}text")]


def test_check_translations_of_different_models_are_refused(bench, report, system):
    base = report("base", system("base"), references=(), originals=system("").outputs)
    tuned = report("tuned", system("tuned", outputs=WORSE), references=(), originals=WORSE)
    status, _, error = bench("compare", base, tuned)
    assert status == 2 and "different models" in error


@pytest.mark.parametrize(
    ("output", "message"),
    [("test.en", "would be overwritten"), ("test.en/report.json", "Cannot write"), (".", "folder")],
)
def test_a_bad_output_is_refused_before_any_work(bench, tmp_path, output, message):
    (source := tmp_path / "test.en").write_text("Mine.")
    for words in ([tmp_path / "no-bundle", "--source", source], ["compare", source]):
        status, _, error = bench(*words, "--json", tmp_path / output)
        assert status == 2 and message in error
    assert source.read_text() == "Mine."
