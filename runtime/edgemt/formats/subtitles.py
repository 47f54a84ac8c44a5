"""SRT and WebVTT: translates the text of each cue, and breaks it into lines anew."""

import html
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, groupby

from edgemt.files import decode
from edgemt.formats.attributes import escape
from edgemt.formats.job import Job, malformed, newline_of, split_lines
from edgemt.formats.pieces import Piece, changed, collapse, translate_pieces

LINE_COLUMNS = 42

_TIME = r"(?:\d+:)?\d\d?:\d\d?(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?!\S)")
_TAG = r"</?[A-Za-z][^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}"
_DASH = rf"(?:{_TAG}|[ \t])*+(?:[-‐–—](?![-\d])|>>|&gt;&gt;)[ \t]*"
_NEW_SPEAKER = re.compile(rf"{_DASH}|<v[ .]")
_SOUND = re.compile(r"\[[^][]*\]|\([^()]*\)|[♪♫].*[♪♫]|[♪♫]")
_NAME = re.compile(r"([^\W\d_][\w.'’#-]*(?: [\w.'’#-]+){0,2})(?: ?\([^()]*\))?:(?!\S)")
_NOT_LINE_START = "-‐–—,.!?:;»”)、。，！？：；）」』"


def rewrite(data: bytes, job: Job) -> bytes:
    text = decode(data, job.name)
    lines, newline = split_lines(text), newline_of(text)
    for cue in list(_cues(lines, job)):
        starts = [i for i in cue if i == cue.start or _starts_turn(lines[i - 1], lines[i])]
        for start, stop in zip(starts, [*starts[1:], cue.stop], strict=True):
            # A lone speaker may take a second line. In a dialogue the screen is full already.
            most_lines = max(stop - start, 2 if len(starts) == 1 else 1)
            turn = _translate_turn("".join(lines[start:stop]), most_lines, newline, job)
            lines[start:stop] = [turn] + [""] * (stop - start - 1)
    return "".join(lines).encode()


def _cues(lines: list[str], job: Job) -> Iterator[range]:
    """Where the text of each cue lies in `lines`."""
    bare = [line.lstrip("\ufeff").strip() for line in lines]
    is_vtt = job.suffix == ".vtt"
    if is_vtt and not "".join(bare).startswith("WEBVTT"):
        raise malformed(job.name, 1, "a WebVTT file must begin with the line WEBVTT.")
    for has_text, group in groupby(range(len(bare)), lambda index: bool(bare[index])):
        block = list(group)
        if not has_text or (is_vtt and re.match(r"(NOTE|STYLE|REGION)(\s|$)", bare[block[0]])):
            continue
        timings = [index for index in block if _TIMING.match(bare[index])]
        broken = [
            i for i in block if re.match(r"[\d:.,\s]+-+>", bare[i]) and not _TIMING.match(bare[i])
        ]
        is_header = is_vtt and bare[block[0]].startswith("WEBVTT")
        if broken or not (is_header or (timings and timings[0] <= block[0] + 1)):
            example = "00:01:02.500 --> 00:01:04.000".replace(".", "." if is_vtt else ",")
            line = broken[0] if broken else block[min(bare[block[0]].isdigit(), len(block) - 1)]
            raise malformed(job.name, line + 1, f"expected a cue's times, like {example}.")
        # Some files lack the blank line between cues.
        stops = [timing - bare[timing - 1].isdigit() for timing in timings[1:]] + [block[-1] + 1]
        for timing, stop in zip(timings, stops, strict=False):
            if timing + 1 < stop:
                yield range(timing + 1, stop)


def _starts_turn(previous: str, line: str) -> bool:
    """Whether `line` stays apart from the one above: a new speaker, or a sound on either side."""
    above, text = (re.sub(rf"\A{_DASH}|{_TAG}", "", raw).strip() for raw in (previous, line))
    return bool(
        _NEW_SPEAKER.match(line)
        or text.startswith("[")
        or _SOUND.fullmatch(text)
        or _SOUND.fullmatch(above)
        or (_is_named(above) and _NAME.fullmatch(above))
        or _is_named(text)
    )


def _is_named(text: str) -> bool:
    found = _NAME.match(text)
    return found is not None and (found[1].isupper() or found[1].istitle())


def _translate_turn(raw: str, most_lines: int, newline: str, job: Job) -> str:
    is_vtt = job.suffix == ".vtt"
    dash = found[0] if (found := re.match(_DASH, raw)) else ""
    speech = raw[len(dash) :].rstrip()
    pieces = translate_pieces(_pieces(speech, is_vtt), job)
    if not changed(pieces):
        return raw
    atoms: list[tuple[str, str]] = []  # Each character or tag: as written, and as seen.
    for piece in pieces:
        if piece.kind in ("text", "new"):
            text = collapse(piece.text) if is_vtt else _defused(collapse(piece.text))
            atoms += [(escape(letter) if is_vtt else letter, letter) for letter in text]
        else:
            atoms.append((piece.raw, ""))
    return dash + newline.join(_wrap(atoms, most_lines)) + raw[len(dash) + len(speech) :]


def _pieces(speech: str, is_vtt: bool) -> Iterator[Piece]:
    for index, raw in enumerate(re.split(f"({_TAG})", speech)):
        if index % 2 == 0:
            if raw:
                yield Piece("text", raw, collapse(html.unescape(raw) if is_vtt else raw))
        elif tag := re.match("<(/?)([a-z]+)", raw.lower()):
            yield Piece(
                "close" if tag[1] else "code" if tag[2] == "rt" else "open", raw, name=tag[2]
            )
        else:
            yield Piece("point", raw)


def _defused(text: str) -> str:
    """SRT has no escapes, so what would be read as markup gives way to a look-alike."""
    return re.sub(r"<(?=[A-Za-z/]|$)", "‹", text).replace("-->", "→").replace("{\\", "{＼")


def _wrap(atoms: list[tuple[str, str]], most_lines: int) -> list[str]:
    """Lines of about the same width, broken at spaces or between Chinese or Japanese letters."""
    seen = [letter for _, letter in atoms]
    wide = [bool(letter) and unicodedata.east_asian_width(letter) in "WF" for letter in seen]
    columns = list(
        accumulate(len(letter) + extra for letter, extra in zip(seen, wide, strict=True))
    )
    count = min(most_lines, math.ceil(columns[-1] / LINE_COLUMNS))
    best: dict[
        int, tuple[float, int]
    ] = {}  # For each ideal break: the miss and place of the nearest.
    for index in range(1, len(atoms)):
        if seen[index - 1] == " ":
            can_break = not seen[index] or seen[index] not in _NOT_LINE_START
        else:
            can_break = wide[index - 1] and wide[index] and _is_unspaced_letter(seen[index])
        share = columns[index - 1] * count / columns[-1]
        if can_break and 0 < round(share) < count:
            candidate = abs(share - round(share)), index
            best[round(share)] = min(best.get(round(share), candidate), candidate)
    cuts = [index for _, index in best.values()]
    spans = zip([0, *cuts], [*cuts, len(atoms)], strict=True)
    lines = ("".join(written for written, _ in atoms[start:stop]).strip() for start, stop in spans)
    return [line for line in lines if line]


def _is_unspaced_letter(letter: str) -> bool:
    return letter.isalpha() and not unicodedata.name(letter, "").startswith("HANGUL")
