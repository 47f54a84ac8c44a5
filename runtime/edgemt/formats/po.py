"""gettext catalogues: fills in the messages that have no translation, and marks them fuzzy."""

import re

from babel.messages.plurals import get_plural

from edgemt.files import decode
from edgemt.formats.bilingual import keeps_translations
from edgemt.formats.job import Job, malformed, newline_of, split_lines
from edgemt.formats.languages import is_language, locale_of
from edgemt.formats.po_entries import Entry, PluralRule, plural_rule, quoted, read_entries
from edgemt.formats.wrapping import translate_unwrapped

_EMPTY_HEADER = (
    'msgid ""\nmsgstr ""\n"MIME-Version: 1.0\\n"\n"Content-Transfer-Encoding: 8bit\\n"\n\n'
)


def rewrite(data: bytes, job: Job) -> bytes:
    text = decode(data, job.name)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    newline = newline_of(text)
    entries = list(read_entries(split_lines(text.removeprefix(mark)), job.name))
    header = next((entry for entry in entries if entry.is_header), None)
    if not header:
        [header] = read_entries(split_lines(_EMPTY_HEADER.replace("\n", newline)), job.name)
        entries.insert(0, header)
    messages = [entry for entry in entries if entry["msgid"]]

    held = header.header("Language")
    has_translations = any(any(entry.translations) for entry in messages)
    original = header.header("X-Source-Language") or "en"
    keep = not has_translations or keeps_translations(held, original, job, header.line)
    is_ours = keep and (is_language(held, job.target) or (has_translations and not held))
    fields = {} if is_ours and held else {"Language": job.target.replace("-", "_")}
    if not re.search("charset=utf-8", header.header("Content-Type"), re.IGNORECASE):
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    rule = plural_rule(header.header("Plural-Forms")) if is_ours else None
    if not rule and (locale := locale_of(job.target)):
        fields["Plural-Forms"] = get_plural(locale).plural_forms
        rule = plural_rule(fields["Plural-Forms"])

    _set_fields(header, fields, newline)
    for entry in messages:
        if not (keep and any(entry.translations)):
            _replace_translations(entry, _translate(entry, rule, job), newline)
            _mark_fuzzy(entry, newline)
    return (mark + "".join(line for entry in entries for line in entry.lines)).encode()


def _translate(entry: Entry, rule: PluralRule | None, job: Job) -> dict[str, str]:
    singular = entry.translations[0] or entry["msgid"]
    if "msgid_plural" not in entry.strings:
        return {"msgstr": translate_unwrapped(singular, job.text)}
    if not rule:
        raise malformed(
            job.name,
            entry.line,
            f"the plural rules of {job.target!r} are unknown. "
            "Give the file's header a Language and a Plural-Forms line.",
        )
    plural = entry.translations[-1] or entry["msgid_plural"]
    # Where the form of 1 also serves 21, "One file" will not do: the number must be in it.
    serves_many = rule.forms[1] in rule.forms[2:]
    lacks_number = any(singular.count(sign) < plural.count(sign) for sign in "%{")
    if rule.count == 1 or (serves_many and lacks_number):
        singular = plural
    return {
        f"msgstr[{form}]": translate_unwrapped(
            singular if form == rule.forms[1] else plural, job.text
        )
        for form in range(rule.count)
    }


def _replace_translations(entry: Entry, translations: dict[str, str], newline: str) -> None:
    lines = []
    for keyword, text in translations.items():
        parts = re.split(r"(?<=\n)(?!\Z)", text)
        first, *rest = map(quoted, parts if len(parts) == 1 else ["", *parts])
        lines += [f"{keyword} {first}", *rest]
    spans = [span for keyword, span in entry.spans.items() if keyword.startswith("msgstr")]
    last = entry.lines[spans[-1].stop - 1]
    ending = last[len(last.rstrip("\r\n")) :]
    entry.lines[spans[0].start : spans[-1].stop] = [newline.join(lines) + ending]


def _mark_fuzzy(entry: Entry, newline: str) -> None:
    if entry.is_fuzzy:
        return
    for index, line in enumerate(entry.lines):
        if line.lstrip().startswith("#,"):
            entry.lines[index] = line.replace("#,", "#, fuzzy,", 1)
            return
        if line.lstrip().startswith(("#|", "msg")):
            entry.lines.insert(index, f"#, fuzzy{newline}")
            return


def _set_fields(header: Entry, fields: dict[str, str], newline: str) -> None:
    span = list(header.spans.values())[-1]
    raw = "".join(header.lines[span.start : span.stop])
    body = raw.rstrip("\r\n")
    ending = raw[len(body) :]
    separator = "\n" if header["msgstr"][-1:] not in ("", "\n") else ""
    for name, value in fields.items():
        # A field runs to its \n, even across the quotes of wrapped lines.
        field = rf'(?i:(?:(?<=")|(?<=\\n)){name}:)(?:[^\\"]|\\[^n]|"\s*")*+'
        body, found = re.subn(field, f"{name}: {value}", body, count=1)
        if not found:
            body += newline + quoted(f"{separator}{name}: {value}\n")
            separator = ""
    header.lines[span.start : span.stop] = [body + ending]
