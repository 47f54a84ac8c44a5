"""Works out a checkpoint's language pairs, and the tokens that ask for each."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edgemt import languages
from edgemt.routes import Marks, Route, describe
from edgemt_export.checkpoints.language_codes import name_codes, to_bcp47
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.vocabulary import Vocabulary
from edgemt_export.errors import ExportError
from edgemt_export.indic.scripts import is_indic

Encode = Callable[[str], Sequence[int]]

# The key of tokenizer_config.json under which a new or extended model maps BCP 47 tags to tokens.
LISTED_LANGUAGES = "edgemt_languages"
# The key of config.json under which a student names the one pair that it learnt.
ONLY_PAIR = "edgemt_only_pair"

_WITH_SCRIPT = r"([a-z]{3}_[A-Z][a-z]{3})"
# Language families that OPUS-MT uses as the source side of a multilingual model.
_GROUPS = """
aav afa alv art bat ber bnt ccs cel cpf cpp cus dra euq fiu gem gmq gmw grk iir inc ine itc map mkh
mul nic phi poz pqe roa sal sem sit sla tai trk tut urj zle zls zlw
""".split()  # noqa: SIM905
_T5_PROMPTS = {
    ("en", code): f"translate English to {name}: "
    for code, name in {"de": "German", "fr": "French", "ro": "Romanian"}.items()
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    """What the user says about the languages: it narrows or completes what the files say."""

    source: str | None = None
    target: str | None = None
    # T5 only: the text that goes before each sentence.
    prompt: str | None = None


def learnt_pair(checkpoint: Checkpoint, pair: Pair) -> Pair:
    """A student has its teacher's codes for other languages, but not the skill."""
    source, target = checkpoint.config.get(ONLY_PAIR) or (None, None)
    return replace(pair, source=pair.source or source, target=pair.target or target)


def read_routes(
    checkpoint: Checkpoint, vocabulary: Vocabulary, encode: Encode, pair: Pair
) -> list[Route]:
    ids = vocabulary.source_ids
    if checkpoint.family.name == "marian":
        routes = [_marian(checkpoint, vocabulary, pair)]
    elif checkpoint.family.name in ("m2m_100", "mbart"):
        routes = [_coded(checkpoint, vocabulary, pair)]
    elif checkpoint.family.name == "IndicTrans":
        routes = [_tagged(vocabulary)]
    elif tags := _codes(ids, r"<2([a-z]{2,3}(?:_[A-Z]\w+)?)>"):  # MADLAD
        targets = {tag: Marks(before=tuple(encode(token))) for tag, token in tags.items()}
        routes = [Route({languages.ANY: Marks()}, targets)]
    else:
        routes = [
            Route({source: Marks()}, {target: Marks(before=tuple(encode(prompt)))})
            for (source, target), prompt in t5_prompts(checkpoint, pair).items()
        ]
    narrowed = [
        Route(_only(route.sources, pair.source), _only(route.targets, pair.target))
        for route in routes
    ]
    if kept := [route for route in narrowed if route.sources and route.targets]:
        return kept
    raise ExportError(
        f"{checkpoint.origin} does not translate {pair.source or 'anything'} to "
        f"{pair.target or 'anything'}. It has: {describe(routes)}. "
        f"For a T5 model that was taught another pair, give its --prompt too."
    )


def t5_prompts(checkpoint: Checkpoint, pair: Pair) -> Mapping[tuple[str, str], str]:
    if pair.prompt is not None:
        if not (pair.source and pair.target):
            raise ExportError("A prompt is for one pair. Give --from and --to with --prompt.")
        return {(pair.source, pair.target): pair.prompt}
    prompts = {}
    for task, settings in (checkpoint.config.get("task_specific_params") or {}).items():
        if found := re.fullmatch(r"translation_(.+)_to_(.+)", task):
            prompts[found[1], found[2]] = settings.get("prefix", "")
    return prompts or _T5_PROMPTS


def _marian(checkpoint: Checkpoint, vocabulary: Vocabulary, pair: Pair) -> Route:
    named = re.search(r"opus-mt-.*?(\w+)-(\w+)$", checkpoint.origin)
    source = pair.source or vocabulary.config.get("source_lang") or (named and named[1])
    target = pair.target or vocabulary.config.get("target_lang") or (named and named[2])
    tags = _codes(vocabulary.source_ids, r">>(.+)<<")
    if not source or not (target or tags):
        raise ExportError(
            f"{checkpoint.origin} does not say which languages it translates. Give --from and --to."
        )
    sources = [
        languages.ANY if code in _GROUPS or code.isupper() else code for code in source.split("+")
    ]
    targets = {tag: Marks(before=(vocabulary.source_ids[token],)) for tag, token in tags.items()}
    return Route(
        dict.fromkeys(name_codes(sources), Marks()), targets or {to_bcp47(str(target)): Marks()}
    )


def _coded(checkpoint: Checkpoint, vocabulary: Vocabulary, pair: Pair) -> Route:
    """M2M100, NLLB and mBART-50: the source starts with its code, the output is made to."""
    ids = vocabulary.source_ids
    tokenizer = vocabulary.config.get("tokenizer_class") or checkpoint.config.get("tokenizer_class")
    if tokenizer in ("MBartTokenizer", "MBartTokenizerFast") or (
        checkpoint.family.name == "mbart" and checkpoint.config["vocab_size"] == 250027
    ):
        raise ExportError(f"{checkpoint.origin} is an mBART-25 model. edgemt exports mBART-50.")
    tags = (
        vocabulary.config.get(LISTED_LANGUAGES)
        or _codes(ids, r"__([a-z]{2,3})__")
        or _codes(ids, _WITH_SCRIPT)
        or _codes(ids, r"([a-z]{2})_[A-Z]{2}")
    )
    place = "after" if vocabulary.config.get("legacy_behaviour") else "before"
    sources = {tag: Marks(**{place: (ids[token],)}) for tag, token in tags.items()}
    targets = {tag: Marks(forced=(ids[token],)) for tag, token in tags.items()}
    # A model that always forces one code, like mBART-50 many-to-one, knows only that language.
    always = (None if pair.target else checkpoint.setting("forced_bos_token_id"),)
    return Route(
        sources, {tag: at for tag, at in targets.items() if at.forced == always} or targets
    )


def _tagged(vocabulary: Vocabulary) -> Route:
    """IndicTrans2: both codes open the source. Each side is either English or all the others."""
    ids = vocabulary.source_ids
    marks = {tag: Marks(before=(ids[token],)) for tag, token in scripted_codes(ids).items()}

    def side(pieces: Mapping[str, int]) -> dict[str, Marks]:
        is_english = not is_indic(pieces)
        return {tag: at for tag, at in marks.items() if (tag == "en") == is_english}

    return Route(side(ids), side(vocabulary.target_ids))


def scripted_codes(ids: Mapping[str, int]) -> dict[str, str]:
    """BCP 47 tag to token, for tokens such as `hin_Deva`."""
    return _codes(ids, _WITH_SCRIPT)


def _codes(ids: Mapping[str, int], pattern: str) -> dict[str, str]:
    """BCP 47 tag to token, for the tokens that match. The pattern's group is the code."""
    fits = re.compile(pattern).fullmatch
    tokens = {found[1]: token for token in ids if (found := fits(token))}
    return {tag: tokens[code] for tag, code in name_codes(tokens).items()}


def _only(side: Mapping[str, Marks], wanted: str | None) -> Mapping[str, Marks]:
    if wanted is None:
        return side
    code = languages.match(wanted, side)
    return {code: side.get(code) or side[languages.ANY]} if code else {}
