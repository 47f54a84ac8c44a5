import gzip

import pytest

from edgemt.errors import InputError
from edgemt.formats.pairs import read_pairs

DOG = [("dog", "Hund")]
TMX = (
    '<?xml version="1.0" encoding="{}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>'
    '<tu><tuv xml:lang="DE-de"><seg>Hund</seg></tuv>'
    '<tuv lang="en-US"><seg><bpt>b</bpt>dog</seg></tuv></tu>'
    '<tu><tuv xml:lang="en"><seg>alone</seg></tuv></tu></body></tmx>'
)
PO = (
    'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "dog"\nmsgid_plural "dogs"\nmsgstr[0] "Hund"\n'
    'msgstr[1] "Hunde"\n\n#, c-format, fuzzy\nmsgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr ""\n'
)
XLIFF = (
    '<xliff><file source-language="de" target-language="en">'
    "<trans-unit><source>Hund</source><target><g>dog</g></target></trans-unit><trans-unit>"
    '<source>a</source><target state="needs-review-translation">b</target>'
    "</trans-unit></file></xliff>"
)


@pytest.mark.parametrize(
    ("name", "content", "pairs"),
    [
        ("a.csv", "dog,Hund,noun\nAcme\nBob,\n", [*DOG, ("Acme", ""), ("Bob", "")]),
        ("a.csv", "\ufeffMy terms;;\r\n;;\r\nNote;DE;en-US\r\na, b, c;Hund;dog\r\n", DOG),
        ("a.csv", "Target Term,source_text\rHund,dog\rAcme\r", [*DOG, ("Acme", "")]),
        ("a.csv", "Deutsch,Englisch\nHund,dog\n", DOG),
        ("a.csv", "Source (German),Target (English)\nHund,dog\n", DOG),
        ("a.csv", "en-GB,en,deu\nhound,dog,Hund\n", DOG),
        ("a.csv", "source_lang,target_lang,source,target\nen,de,dog,Hund\n", DOG),
        ("a.csv", "sep=|\ndog|Hund\n", DOG),
        ("a.csv", "English,Englisch\n", [("English", "Englisch")]),
        ("a.csv", "yes, sir;ja, Herr\n", [("yes, sir", "ja, Herr")]),
        ("a.csv", '"a, ""b""","c\nd"\n', [('a, "b"', "c\nd")]),
        ("a.csv", 'dog, "Hund"\n', DOG),
        ("a.csv", "# Exported today\n", []),
        ("a.tsv", '"a\tb"\n', [('"a', 'b"')]),
        ("a.tsv", 'a\t"b\nc"\n', [("a", "b\nc")]),
        ("a.tsv", '"a\tb\nc"\td\n"e"\t"f"\n', [('"a', "b"), ('c"', "d"), ('"e"', '"f"')]),
        ("a.tsv", '"say ""a"""\tb\n', [('say "a"', "b")]),
        ("a.tsv", "a, b\nc; d\n", [("a, b", ""), ("c; d", "")]),
        ("a.TSV.gz", gzip.compress(b"dog\tHund\n", mtime=0), DOG),
        ("a.jsonl", '{"translation": {"de": "Hund", "en": "dog"}}\n\n', DOG),
        ("a.jsonl", '{"id": 1, "src": "dog", "tgt": "Hund"}\n{"en": "a", "de": null}', DOG),
        ("a.tmx", TMX.format("UTF-8"), DOG),
        ("a.tmx", TMX.format("UTF-16").encode("utf-16"), DOG),
        ("a.po", PO, [*DOG, ("dogs", "Hunde")]),
        ("a.xlf", XLIFF, DOG),
    ],
)
def test_reading(pairs_of, name, content, pairs):
    assert pairs_of(name, content) == pairs


def test_a_catalogue_can_be_read_backwards(pairs_of):
    assert pairs_of("a.po", PO, "de", "en") == [("Hund", "dog"), ("Hunde", "dogs")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xls", "", "cannot read pairs from '.xls'"),
        ("a.csv", "Terms\nEnglish,French\ndog,chien\n", "line 2: this looks like a header"),
        ("a.csv", "en-US,en-GB,de\n", "line 1: 'en-US' and 'en-GB' could both be meant"),
        ("a.csv", "a,b;c\n", "either ',' or ';'"),
        ("a.csv", 'a,b\n"c,d\ne,f\n', "line 2: cannot read this row"),
        ("a.csv", "en,de\nyes, sir,ja\n", "line 2: this row has too many cells"),
        ("a.tsv", b"a\tb\n\xe4\tc\n", "line 2: not UTF-8"),
        ("a.tsv.gz", "plain", "Cannot read"),
        ("a.jsonl", '{"en": "a", "de": "b"}\n{"en":', "line 2: not a JSON object"),
        ("a.jsonl", '{"en": "a", "fr": "b"}', "line 1: expected en and de"),
        ("a.tmx", TMX.format("UTF-8").replace("DE-de", "fr"), "found en, en-US, fr"),
        ("a.po", PO.replace("Language: de", "Language: fr"), "translated into fr"),
    ],
)
def test_unclear_files_are_refused(pairs_of, name, content, message):
    with pytest.raises(InputError, match=message):
        pairs_of(name, content)


def test_real_files(real_files):
    assert len(list(read_pairs(real_files / "tico19.en-fr.tmx", "fr", "en"))) == 150
    assert ("Personal info", "Persönliche Informationen") in read_pairs(
        real_files / "django-auth.de.po", "en", "de"
    )


def test_half_a_surrogate_pair_is_refused(pairs_of):
    with pytest.raises(InputError, match=r"line 2: \\ud83d is half"):
        pairs_of("a.jsonl", '{"en": "\\ud83d\\ude00", "de": "b"}\n{"en": "a", "de": "\\ud83d"}\n')
