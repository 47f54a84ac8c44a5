import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from edgemt.errors import InputError
from edgemt.formats import docx as docx_format
from edgemt.formats import translate_document


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def translated(document, fake):
    return docx.Document(
        io.BytesIO(translate_document(saved(document), "a.docx", fake, "en", "de"))
    )


def with_paragraph(content):
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'wp')}>{content}</w:p>"))
    return document


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(code, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{mark}"/></w:r>' for mark in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{separate}{run(result)}{end}"


def test_formatting_follows_its_words(fake):
    document = docx.Document()
    paragraph = document.add_paragraph("I like the ", style="List Bullet")
    paragraph.add_run("red").bold = True
    paragraph.add_run(" ")
    paragraph.add_run("wine").italic = True
    fake.answers["I like the ⟦red⟧ ⟦wine⟧"] = "Le ⟦2vin⟧3 <&> ⟦0rouge⟧1"
    [result] = translated(document, fake).paragraphs
    assert result.style.name == "List Bullet"
    assert [(r.text, r.bold, r.italic) for r in result.runs] == [
        ("Le ", None, None),
        ("vin", None, True),
        (" <&> ", None, None),
        ("rouge", True, None),
    ]


def test_tables_headers_and_footers(fake):
    document = docx.Document()
    document.add_table(1, 1).cell(0, 0).text = "cell"
    document.sections[0].header.paragraphs[0].text = "left\tright"
    document.sections[0].footer.paragraphs[0].text = "foot"
    data = saved(document)
    assert translate_document(data, "a.docx", list, "en", "de") == data
    result = translated(document, fake)
    assert result.tables[0].cell(0, 0).text == "CELL"
    assert result.sections[0].header.paragraphs[0].text == "LEFT\tRIGHT"
    assert result.sections[0].footer.paragraphs[0].text == "FOOT"


BOX = f"<w:r><w:pict><w:txbxContent><w:p>{run('box')}</w:p></w:txbxContent></w:pict></w:r>"
CONTROL = f"<w:sdt><w:sdtPr/><w:sdtContent>{run('b')}</w:sdtContent></w:sdt>"


@pytest.mark.parametrize(
    ("content", "segments", "text"),
    [
        (run("spe") + "<w:proofErr/>" + run("lt", '<w:lang w:val="en"/>'), ["spelt"], "SPELT"),
        (run("a ") + f"<w:hyperlink>{run('b', '<w:u/>')}</w:hyperlink>", ["a ⟦b⟧"], "A B"),
        (run("page ") + field("PAGE", "iv"), ["page ◆"], "PAGE iv"),
        (run("a ") + field('HYPERLINK "x"', "b"), ["a ⟦b⟧"], "A B"),
        (run("a") + "<w:r><w:footnoteReference/></w:r>" + run(" b"), ["a· b"], "A B"),
        (run("a ") + BOX, ["box", "a ◆"], "A BOX"),
        (run("a ") + CONTROL, ["a ⟦b⟧"], "A B"),
        ('<w:r><w:drawing><wp:docPr descr="cat"/></w:drawing></w:r>', ["cat"], ""),
    ],
)
def test_paragraph_content(fake, content, segments, text):
    document = with_paragraph(content)
    result = translated(document, fake).element.body
    assert fake.seen == segments
    assert "".join(result.xpath(".//w:t/text()")) == text
    kept = ".//w:instrText | .//w:fldChar | .//w:footnoteReference | .//w:sdtPr | .//w:u"
    assert [e.tag for e in result.xpath(kept)] == [e.tag for e in document.element.xpath(kept)]


def test_notes_are_translated_and_other_parts_are_copied(fake):
    file = io.BytesIO(saved(docx.Document()))
    with zipfile.ZipFile(file, "a") as archive:
        notes = f"<w:footnotes {nsdecls('w')}><w:p>{run('note')}</w:p></w:footnotes>"
        archive.writestr("word/footnotes.xml", notes)
    before = zipfile.ZipFile(file)
    after = zipfile.ZipFile(
        io.BytesIO(translate_document(file.getvalue(), "a.docx", fake, "en", "de"))
    )
    assert after.namelist() == before.namelist()
    assert [n for n in after.namelist() if after.read(n) != before.read(n)] == [
        "word/footnotes.xml"
    ]
    assert b">NOTE<" in after.read("word/footnotes.xml")


def test_a_file_that_unpacks_too_large_is_refused(fake):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * (docx_format.MAX_TEXT_BYTES + 1))
    with pytest.raises(InputError, match="too large unpacked"):
        translate_document(file.getvalue(), "a.docx", fake, "en", "de")


def test_the_raised_end_of_an_ordinal_is_no_tag(fake):
    raised = '<w:vertAlign w:val="superscript"/>'
    content = run("the 1") + run("st", raised) + run(" has 9 m") + run("2", raised)
    translated(with_paragraph(content), fake)
    assert fake.seen == ["the 1st has 9 m⟦2⟧"]
