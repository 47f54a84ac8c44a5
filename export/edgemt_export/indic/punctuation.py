"""IndicTrans2 was trained on text with its punctuation spaced off. These rules do and undo that."""

Rules = tuple[tuple[str, str], ...]

_ASCII_MARKS = r"!-/:-@\[\]^_`{-~"
_SINGLE_SPACES = (r"\s{2,}|[^\S ]", " "), (r"^ | $", "")
_PLAIN = (
    (r"[\u00ad\u200c\u200d\u2060\ufeff]", ""),
    (r"[\s\u200b]+", " "),
    (r"[`´‘‚’]", "'"),
    (r"[„“”«»]|''", '"'),
    (r"[–—]", "-"),
    (r"…", "..."),
    (r" (?=[:;])", ""),
    (r'"([,.]+)', r'\1"'),
)
# These keep their full stop, as does any single capital.
_TITLES = (
    "Adm|Capt|Col|Corp|Dr|Gen|Gov|Hon|Lt|Maj|Messrs|Mr|Mrs|Ms|Prof|Rep|Rev|Rs|Sen|Sgt|Sr|St|Supt"
    "|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec|v|vs"
)
_FULL_STOP = (
    r"(?<=[^ .])\.(?= |$)(?! \p{Ll})"  # It ends a word, and no small letter follows.
    rf"(?<!(?:^| )(?:\p{{Lu}}|{_TITLES})\.)"
    r"(?<!\.[^ .]{0,20}\p{L}\.)"  # U.S.
    r"(?!(?<=\b(?:No|Art|pp)\.) \d)"
)

# As the Moses tokenizer treats English.
SPACE_ENGLISH: Rules = (
    *_PLAIN,
    (r"[^\p{L}\p{M}\p{N} .',-]|\.{2,}|(?<!\d),|,(?!\d)", r" \g<0> "),
    (r"(?<!\p{L})'(?!(?<=\d')s)|'(?!\p{L})", " ' "),
    (r"(?<=\S)'", " '"),
    *_SINGLE_SPACES,
    (_FULL_STOP, " ."),
)
SPACE_INDIC: Rules = (
    *_PLAIN,
    # Numbers, dates and times stay whole.
    (rf"(?!(?<=\d)[,.:/]\d)[{_ASCII_MARKS}।॥᱾᱿꫰꫱꯫-\uabef]", r" \g<0> "),
    *_SINGLE_SPACES,
)
SPACE_ARABIC: Rules = (
    *_PLAIN,
    (rf"[{_ASCII_MARKS}\u0609\u060a\u060c\u061e\u066a-\u066d\u06d4]", r" \g<0> "),
    *_SINGLE_SPACES,
)

_CLOSE_UP = (
    (r"(?<=\d) ([:/]) (?=\d)", r"\1"),
    (r" (?=[!%)\]},.:;?।॥᱾᱿꯫\u060c\u061f\u06d4])", ""),
    (r"(?<=[#$£€₹(\[{@]) ", ""),
    (r" (?=/)|(?<=/) ", ""),
    (r'" ?([^"]*?) ?"', r'"\1"'),
    # A quotation may span several sentences, which leaves each a lone mark.
    (r' (?="$)|(?<=(?:^| )") ', ""),
)
_CLOSE_QUOTES = (r"(?<!\w)' ([^']*?) '(?!\w)", r"'\1'")
_CLOSE_HYPHENS = (r"(?<=\S) - (?=\S)", "-")

CLOSE_ENGLISH: Rules = (
    (r"(?<=\w) (?='\p{L})", ""),
    (r"(?<!\w)' ((?:[^']|(?<=\w)'(?=\w))*?) '(?!\w)", r"'\1'"),
    (r"(?<=s) '(?!\w)", "'"),
    *_CLOSE_UP,
)
CLOSE_INDIC: Rules = (
    # In the training text, a number that opens a sentence was left in pieces.
    (r"(?<=^ ?\d+(?: [,.] \d+)*) ([,.]) (?=\d)", r"\1"),
    _CLOSE_HYPHENS,
    _CLOSE_QUOTES,
    *_CLOSE_UP,
)
CLOSE_ARABIC: Rules = ((r"(?<=\d) ([,.]) (?=\d)", r"\1"), _CLOSE_HYPHENS, _CLOSE_QUOTES, *_CLOSE_UP)
