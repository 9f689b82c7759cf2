"""Written Japanese in one notation: hiragana, a mora at a time.

Letters that sound alike are merged (を and お, づ and ず, ぢ and じ), and a long vowel is its vowel twice.
"""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable

import jaconv

from showsay.utils.import_lock import IMPORT_LOCK

_KANA = re.compile("[ぁ-ゖァ-ヺ]")
_NEEDS_DICTIONARY = re.compile("[々〆一-鿿0-9A-Za-z]")  # what has a reading that only a dictionary knows
_MAYBE_LONG = re.compile("(?<=[おこごそぞとどのほぼぽもよょろを])う|(?<=[えけげせぜてでねへべぺめれ])い")
_MORA = re.compile("[んっー]|[ぁ-ゖ][ぁぃぅぇぉゃゅょゎ]?")
_SAME_SOUND = str.maketrans("をぢづゐゑゕゖ", "おじずいえかけ")
_VOWELS = dict(zip("aiueo", "あいうえお", strict=True))
_SMALL_VOWELS = dict(zip("ぁぃぅぇぉ", "あいうえお", strict=True))
_CHUNK_LENGTH = 500  # characters; Open JTalk refuses a long text
_open_jtalk_lock = threading.Lock()  # it also keeps its state in one object


def select_tokenizer(corpus: Iterable[str]) -> Callable[[str], list[str]]:
    """Return the tokenizer for texts like `corpus`: it splits at spaces, and unspaced Japanese into moras.

    A corpus that mostly puts spaces between Japanese words is never split further.
    """
    japanese = [text.split() for text in corpus if _is_japanese(text)]
    spaced_count = sum(len(words) > 1 and max(map(len, words)) > 2 for words in japanese)
    return str.split if 2 * spaced_count > len(japanese) else _tokenize_text


def _tokenize_text(text: str) -> list[str]:
    return split_moras(text) if len(text.split()) == 1 and _is_japanese(text) else text.split()


def _is_japanese(text: str) -> bool:
    return bool(_KANA.search(unicodedata.normalize("NFKC", text)))


def split_moras(text: str) -> list[str]:
    """Return the hiragana moras of `text`, reading kanji, katakana and long vowels.

    Unspoken characters are dropped.
    """
    # おう and えい are long vowels within a word, as in べんとう, but not across two, as in の うえ.
    kana = "".join(
        _MAYBE_LONG.sub("ー", word) for word in _convert_to_hiragana(unicodedata.normalize("NFKC", text))
    )
    moras: list[str] = []
    for mora in _MORA.findall(kana.translate(_SAME_SOUND)):
        if mora == "ー":
            if moras and (vowel := _get_vowel(moras[-1])):
                moras.append(vowel)
        elif len(mora) == 2 and _SMALL_VOWELS.get(mora[1]) == _get_vowel(mora[0]):
            moras += [mora[0], _SMALL_VOWELS[mora[1]]]
        else:
            moras.append(_SMALL_VOWELS.get(mora, mora))
    return moras


def _get_vowel(mora: str) -> str:
    return _VOWELS.get(jaconv.kana2alphabet(jaconv.enlarge_smallkana(mora[-1]))[-1], "")


def _convert_to_hiragana(text: str) -> list[str]:
    """The text as hiragana, split into words wherever that matters."""
    kana: str = jaconv.kata2hira(text)
    if not (_NEEDS_DICTIONARY.search(text) or _MAYBE_LONG.search(kana)):
        return [kana]
    with IMPORT_LOCK:
        import pyopenjtalk

    with _open_jtalk_lock:
        words = [
            word
            for offset in range(0, len(text), _CHUNK_LENGTH)
            for word in pyopenjtalk.run_frontend(text[offset : offset + _CHUNK_LENGTH])
        ]
    surfaces = [unicodedata.normalize("NFKC", word["string"]) for word in words]
    return [
        jaconv.kata2hira(word["read"] if _NEEDS_DICTIONARY.search(surface) else surface)
        for word, surface in zip(words, surfaces, strict=True)
    ]
