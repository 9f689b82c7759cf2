import jaconv
import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay.formats.text.conceptual_structure import format_structure, parse_structure
from showsay.formats.text.syllables import select_tokenizer, split_moras


@pytest.mark.parametrize(
    "text",
    ["弁当を箱に近づけて", "ベントーをハコにちかづけて", "べんとうを、はこにちかずけて。", "ﾍﾞﾝﾄｰｦﾊｺﾆﾁｶﾂﾞｹﾃ"],
)
def test_kanji_katakana_and_long_vowels_have_one_notation(text):
    assert " ".join(split_moras(text)) == "べ ん と お お は こ に ち か ず け て"


def test_vowels_of_two_words_are_not_a_long_one():
    assert " ".join(split_moras("ピカチュウのうえをうごかす")) == "ぴ か ちゅ う の う え お う ご か す"


@given(st.text("あいうおかきしのはんっゃょぁーをづ、 ", max_size=12))
def test_any_kana_gives_single_moras_whatever_its_script(text):
    moras = split_moras(text)
    assert all(len(mora) == 1 or mora[1:] in {"ゃ", "ょ", "ぁ"} for mora in moras)
    assert not set("".join(moras)) & set("ーをづ、 ")
    assert "う" in text or "い" in text or split_moras(jaconv.hira2kata(text)) == moras


def test_japanese_is_split_into_moras_unless_its_corpus_is_spaced_into_words():
    assert select_tokenizer(["コップをまわして", "lift it"])("とまれ") == ["と", "ま", "れ"]
    assert select_tokenizer(["ちょ き ん"])("とまれ") == ["と", "ま", "れ"]
    assert select_tokenizer(["コップ を まわして"])("とまれ") == ["とまれ"]


NAMES = st.text("abc-", min_size=1, max_size=3) | st.just("piggy bank")


@given(
    st.dictionaries(st.sampled_from(["trajector", "landmark", "motion", "cup size"]), NAMES, min_size=1),
    st.booleans(),
)
def test_a_meaning_round_trips_through_its_structure(meaning, landmark_first):
    assert (
        parse_structure(" ".join(format_structure(meaning, landmark_first=landmark_first)).split()) == meaning
    )


@pytest.mark.parametrize("line", ["", "TRJ up", "cup box", "cup TRJ LND up", "cup TRJ box TRJ up"])
def test_malformed_token_sequences_parse_to_none(line):
    assert parse_structure(line.split()) is None
