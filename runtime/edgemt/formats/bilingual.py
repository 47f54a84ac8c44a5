"""The rule that keeps a PO or XLIFF file from ending up with translations in two languages."""

from edgemt.formats.job import Job, malformed
from edgemt.formats.languages import is_language, same_code


def keeps_translations(held: str, original: str, job: Job, line: int) -> bool:
    """Whether a file's translations, which are in the language `held`, stay as they are.

    If they are in the source language they do not: they are the very text to translate.
    `original` is the language of the file's own source text.
    """
    source = job.source or original
    if not held or same_code(held, job.target):
        return True
    if is_language(held, job.target) and not same_code(held, source):
        return True
    if is_language(held, source):
        return False
    raise malformed(
        job.name,
        line,
        f"this file holds translations into {held!r}, and adding {job.target!r} would mix "
        "languages. Translate its template or a copy without translations instead.",
    )
