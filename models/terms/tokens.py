"""Splitting a text into words."""

import re
import unicodedata
from functools import cache
from operator import add

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
)
"""Thai, Lao, Burmese, Khmer, kana and Chinese characters, which put no space between words."""
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"\w\w+", re.ASCII)


def split_words(text: str, *, keep_case: bool) -> list[str]:
    """Runs of two or more letters or digits. A script without spaces gives each character and each pair."""
    if text.isascii():
        return _ASCII_WORD.findall(text if keep_case else text.lower())
    text = unicodedata.normalize("NFKC", text)
    text = text if keep_case else text.casefold()
    words: list[str] = _any_word().findall(_UNSPACED_RUN.sub(" ", text))
    for run in _UNSPACED_RUN.findall(text):
        words += [*run, *map(add, run, run[1:])]
    return words


@cache
def _any_word() -> re.Pattern[str]:
    """To `re`, a combining mark is no letter, which would cut a Hindi word at each vowel."""
    marks = "".join(own for own in map(chr, range(0x300, 0xFE00)) if unicodedata.category(own)[0] == "M")
    return re.compile(rf"\w[\w{marks}]+")
