"""Source text as a model meets it in the runtime: in sentences, with stand-ins."""

from collections.abc import Iterable, Iterator

from edgemt.languages import primary
from edgemt.text.alphabet import Alphabet
from edgemt.text.decoder import MAX_CHUNK_TOKENS
from edgemt.text.masking import Masked, Style
from edgemt.text.sentences import split
from edgemt.text.spans import combine, find_spans
from edgemt_trainer.codec import Codec


def model_sentences(lines: Iterable[str], codec: Codec) -> Iterator[str]:
    """Each distinct one that the runtime would pass on whole."""
    language, tokenizer = codec.direction.source, codec.tokenizer
    alphabet, is_english, seen = Alphabet(tokenizer), primary(language) == "en", set()
    room = codec.conventions.max_source_tokens - len(tokenizer.frame((), codec.marks))
    for line in lines:
        for sentence in split(line, lambda text: combine(text, find_spans(text)), language):
            text = Masked(sentence, alphabet, Style(), is_english).text
            if text not in seen and len(tokenizer.encode(text)) <= min(MAX_CHUNK_TOKENS, room):
                seen.add(text)
                yield text
