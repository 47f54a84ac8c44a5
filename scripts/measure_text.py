"""Measures how well text survives translation: placeholders, tags, terms, and false alarms.

    python scripts/measure_text.py BUNDLE DATA [--split dev]

DATA holds the corpora that docs/text.md names, as FOLDER/SPLIT.LANGUAGE.
"""

import argparse
import csv
import re
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import sacrebleu

from edgemt import Translator
from edgemt.files import read_lines
from edgemt.text.numbers import lost_numbers
from edgemt.text.review import review

# Written apart from the runtime's patterns, so that these can catch what those miss.
PLACEHOLDER = re.compile(
    r"%(?:\d+\$|\(\w+\))?[-+#0]*[\d*]*(?:\.[\d*]+)?[hlLzjt]*[a-zA-Z]|\$?\{\w*\}"
)
TAG = re.compile(r"<[^<>]+>")


def sides(folder: Path, split: str, source: str = "en", target: str = "de") -> list[list[str]]:
    return [read_lines(folder / f"{split}.{language}") for language in (source, target)]


def translate(translator: Translator, lines: list[str]) -> list[str]:
    return [result.text for result in translator.translate_batch(lines, "en", "de")]


def chrf(outputs: list[str], references: list[str]) -> str:
    return f"{sacrebleu.corpus_chrf(outputs, [references]).score:.1f}"


def placeholders(translator: Translator, folder: Path, split: str) -> None:
    sources, references = sides(folder, split)
    outputs = translate(translator, sources)
    wanted = [Counter(PLACEHOLDER.findall(line)) for line in sources]
    kept = [
        own & Counter(PLACEHOLDER.findall(line)) for own, line in zip(wanted, outputs, strict=True)
    ]
    print(
        f"{folder.name}: {sum(map(Counter.total, kept))} of {sum(map(Counter.total, wanted))} "
        f"placeholders kept; chrF {chrf(outputs, references)}"
    )


def enclosed(line: str) -> list[tuple[str, set[str], set[str]]]:
    """Each element's start tag, the words inside it, and all words of the line."""
    root = ElementTree.fromstring(f"<line>{line}</line>")

    def words(element: ElementTree.Element) -> set[str]:
        return set(re.findall(r"\w+", " ".join(element.itertext()).lower()))

    elements = list(root.iter())[1:]
    return [
        (f"{item.tag}{item.attrib}", words(item), words(root)) for item in elements if words(item)
    ]


def tags(translator: Translator, folder: Path, split: str) -> None:
    sources, references = sides(folder, split)
    outputs = translate(translator, sources)
    intact = pairs = same = comparable = agreeing = 0
    for source, output, reference in zip(sources, outputs, references, strict=True):
        try:
            ours, theirs = enclosed(output), enclosed(reference)
        except ElementTree.ParseError:
            continue
        intact += Counter(TAG.findall(source)) == Counter(TAG.findall(output))
        for name, inside, their_line in theirs:
            found = [(words, line) for tag, words, line in ours if tag == name]
            pairs += 1
            same += any(words == inside for words, _ in found)
            # Where the wording differs, only the words that both lines have can be compared.
            shared = [(words & their_line, inside & line) for words, line in found if inside & line]
            comparable += bool(shared)
            agreeing += any(mine == wanted for mine, wanted in shared)
    bare_sources, bare_outputs, bare_references = (
        [TAG.sub("", line) for line in lines] for lines in (sources, outputs, references)
    )
    print(
        f"{folder.name}: {intact} of {len(sources)} lines well formed with all tags; "
        f"chrF {chrf(bare_outputs, bare_references)}, "
        f"{chrf(translate(translator, bare_sources), bare_references)} without tags; "
        f"{same} of {pairs} pairs hold the reference's very words, "
        f"{agreeing} of {comparable} agree on the words that both lines have"
    )


def mine_terms(sources: list[str], references: list[str]) -> dict[str, str]:
    """Long words that come with one German noun nearly always, and it with them."""
    english = [set(re.findall(r"\b[a-z]{6,}\b", line.lower())) for line in sources]
    german = [set(re.findall(r"(?<=\w )[A-ZÄÖÜ][a-zäöüß]{4,}\b", line)) for line in references]
    left, right = (Counter(word for line in side for word in line) for side in (english, german))
    both = Counter(
        (a, b) for own, other in zip(english, german, strict=True) for a in own for b in other
    )
    terms: dict[str, str] = {}
    for dice, a, b in sorted(
        ((2 * n / (left[a] + right[b]), a, b) for (a, b), n in both.items() if n >= 3), reverse=True
    ):
        if dice >= 0.7 and a not in terms and b not in terms.values():
            terms[a] = b
    return terms


def glossary(bundle: str, plain: Translator, folder: Path, split: str) -> None:
    sources, references = sides(folder, split)
    terms = mine_terms(sources, references)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "terms.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("en", "de"), *terms.items()])
        runs = {
            "with": translate(Translator(bundle, glossary=path), sources),
            "without": translate(plain, sources),
        }
    for name, outputs in runs.items():
        found = [
            terms[word] in output
            for source, output in zip(sources, outputs, strict=True)
            for word in set(re.findall(r"\w+", source.lower())) & set(terms)
        ]
        print(
            f"{folder.name} {name} a glossary of {len(terms)} terms: {sum(found)} of {len(found)} "
            f"came out; chrF {chrf(outputs, references)}"
        )


def false_alarms(folder: Path, split: str, source: str, target: str) -> None:
    flagged = [
        bool(review(text, reference) or lost_numbers(text, reference, (source, target)))
        for text, reference in zip(*sides(folder, split, source, target), strict=True)
    ]
    print(
        f"{folder.name} {source}-{target}: {sum(flagged) / len(flagged):.1%} of references flagged"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    translator, data, split = Translator(options.bundle), options.data, options.split
    placeholders(translator, data / "software", split)
    tags(translator, data / "markup", split)
    tags(translator, data / "markup-xliff", split)
    glossary(options.bundle, translator, data / "medical", split)
    news = "ntrex" if split == "test" else "flores"  # NTREX has no dev part.
    for corpus, pairs in {"news-zh": "zh-en en-zh", news: "zh-en en-zh en-de en-hi"}.items():
        for pair in pairs.split():
            false_alarms(data / corpus, split, *pair.split("-"))


if __name__ == "__main__":
    main()
