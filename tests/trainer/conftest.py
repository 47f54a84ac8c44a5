import itertools
import json

import pytest

from edgemt_trainer.cli import main
from edgemt_trainer.corpora.read import write_corpus

WHO = [("The man", "Der Mann"), ("The woman", "Die Frau"), ("The child", "Das Kind")]
DOES = [("sees", "sieht"), ("buys", "kauft"), ("paints", "malt"), ("looks for", "sucht")]
WHAT = [("a house", "ein Haus"), ("a book", "ein Buch"), ("the table", "den Tisch")]
WHERE = [("in the city.", "in der Stadt."), ("with the old neighbour.", "mit dem alten Nachbarn.")]


@pytest.fixture(scope="session")
def pairs():
    """72 distinct English and German pairs."""
    return [
        tuple(" ".join(side) for side in zip(*parts, strict=True))
        for parts in itertools.product(WHO, DOES, WHAT, WHERE)
    ]


@pytest.fixture(scope="session")
def corpus(pairs, tmp_path_factory):
    """A folder with train (60 pairs), dev and test (6 each)."""
    folder = tmp_path_factory.mktemp("corpus")
    dev, test = pairs[::12], pairs[7::12]
    train = [pair for pair in pairs if pair not in dev + test]
    for name, part in {"train": train, "dev": dev, "test": test}.items():
        write_corpus(part, folder / name, "en", "de")
    return folder


@pytest.fixture(scope="session")
def arguments(corpus):
    """The command line of a short run. Later flags win."""

    def make(model, output, *flags, command="finetune"):
        words = [command, model, "--from", "en", "--to", "de", "-o", output]
        words += ["--train", corpus / "train", "--dev", corpus / "dev", "--batch-size", 10]
        return [str(word) for word in (*words, "--checks", 2, *flags)]

    return make


@pytest.fixture(scope="session")
def train(arguments):
    """Fine-tunes without translating, and gives the `training` part of the report."""

    def run(model, output, *flags):
        assert main(arguments(model, output, "--score-pairs", 0, *flags)) == 0
        return json.loads((output / "report.json").read_bytes())["training"]

    return run
