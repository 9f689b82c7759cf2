"""The simulated teacher's vocabulary and sentence patterns in each language."""

from dataclasses import dataclass

import numpy as np

from showsay.domain.meaning import LANDMARK, MOTION, TRAJECTOR, Meaning
from showsay.formats.text.conceptual_structure import format_structure


@dataclass(frozen=True)
class Language:
    """A noun for each object name, and the sentence patterns of each motion."""

    nouns: dict[str, str]
    patterns: dict[str, tuple[str, ...]]  # by motion; {t} is the trajector and {l} the landmark


LANGUAGES = {
    # The paper's seven patterns, and "into". Kana only, so that the text is its own reading.
    "ja": Language(
        {
            "lunchbox": "ベントー",
            "piggy-bank": "チョキンバコ",
            "elmo": "エルモ",
            "box": "ハコ",
            "goldfish": "キンギョ",
            "accessory-box": "コモノイレ",
            "cup": "コップ",
            "penguin": "ペンギン",
            "pikachu": "ピカチュウ",
            "totoro": "トトロ",
            "plate": "オサラ",
            "book": "ノート",
            "phone": "スマホ",
            "pen": "ボールペン",
            "bowl": "オワン",
            "tray": "トレー",
            "apple": "リンゴ",
            "ball": "タマ",
        },
        {
            "away": ("{t}を{l}からはなして", "{l}から{t}をはなして"),
            "circle": ("{t}をまわして",),
            "up": ("{t}をもちあげて",),
            "closer": ("{t}を{l}にちかづけて",),
            "onto": ("{t}を{l}にのせて",),
            "over": ("{t}を{l}のうえをとびこえさせて",),
            "into": ("{t}を{l}にいれて",),
        },
    ),
    "en": Language(
        {
            "lunchbox": "the lunchbox",
            "piggy-bank": "the piggy bank",
            "elmo": "Elmo",
            "box": "the box",
            "goldfish": "the goldfish",
            "accessory-box": "the accessory box",
            "cup": "the cup",
            "penguin": "the penguin",
            "pikachu": "Pikachu",
            "totoro": "Totoro",
            "plate": "the plate",
            "book": "the book",
            "phone": "the phone",
            "pen": "the pen",
            "bowl": "the bowl",
            "tray": "the tray",
            "apple": "the apple",
            "ball": "the ball",
        },
        {
            "away": ("move {t} away from {l}", "away from {l} move {t}"),
            "circle": ("move {t} in a circle",),
            "up": ("lift {t} up",),
            "closer": ("move {t} closer to {l}",),
            "onto": ("put {t} onto {l}",),
            "over": ("make {t} jump over {l}",),
            "into": ("put {t} into {l}",),
        },
    ),
    "zh": Language(
        {
            "lunchbox": "饭盒",
            "piggy-bank": "存钱罐",
            "elmo": "艾摩",
            "box": "箱子",
            "goldfish": "金鱼",
            "accessory-box": "首饰盒",
            "cup": "杯子",
            "penguin": "企鹅",
            "pikachu": "皮卡丘",
            "totoro": "龙猫",
            "plate": "碟子",
            "book": "书本",
            "phone": "手机",
            "pen": "钢笔",
            "bowl": "汤碗",
            "tray": "托盘",
            "apple": "苹果",
            "ball": "皮球",
        },
        {
            "away": ("把 {t} 从 {l} 旁边 移开", "从 {l} 旁边 把 {t} 移开"),
            "circle": ("把 {t} 转 一圈",),
            "up": ("把 {t} 举 起来",),
            "closer": ("把 {t} 靠近 {l}",),
            "onto": ("把 {t} 放到 {l} 上",),
            "over": ("让 {t} 跳过 {l}",),
            "into": ("把 {t} 放进 {l} 里",),
        },
    ),
    "my": Language(
        {
            "lunchbox": "ထမင်းဘူး",
            "piggy-bank": "စုဘူး",
            "elmo": "အယ်လ်မို",
            "box": "သေတ္တာ",
            "goldfish": "ရွှေငါး",
            "accessory-box": "လက်ဝတ်ဘူး",
            "cup": "ခွက်",
            "penguin": "ပင်ဂွင်းငှက်",  # with "bird", or espeak-ng 1.51 says the rest of the sentence twice
            "pikachu": "ပီကာချူး",
            "totoro": "တိုတိုရို",
            "plate": "ပန်းကန်ပြား",
            "book": "စာအုပ်",
            "phone": "ဖုန်းလေး",  # with "little", for the same reason
            "pen": "ဘောပင်",
            "bowl": "ဇလုံ",
            "tray": "ဗန်းပြား",  # with "flat", likewise
            "apple": "ပန်းသီး",
            "ball": "ဘောလုံး",
        },
        {
            "away": ("{t} ကို {l} ကနေ ခွာ ပါ", "{l} ကနေ {t} ကို ခွာ ပါ"),
            "circle": ("{t} ကို လှည့် ပါ",),
            "up": ("{t} ကို မြှောက် ပါ",),
            "closer": ("{t} ကို {l} နား ကပ် ပါ",),
            "onto": ("{t} ကို {l} ပေါ် တင် ပါ",),
            "over": ("{t} ကို {l} ပေါ်က ခုန်ကျော် ပါ",),
            "into": ("{t} ကို {l} ထဲ ထည့် ပါ",),
        },
    ),
    # No one speaks this, so no encoder has heard it. The verb comes first, and suffixes mark the roles.
    "invented": Language(
        {
            "lunchbox": "ŝpuzo",
            "piggy-bank": "kvelima",
            "elmo": "droĥi",
            "box": "ĝanu",
            "goldfish": "vrisepo",
            "accessory-box": "tuŭmeka",
            "cup": "ĵof",
            "penguin": "gnalibu",
            "pikachu": "ĉemru",
            "totoro": "zbajo",
            "plate": "plodva",
            "book": "nirĝe",
            "phone": "tefuŝ",
            "pen": "skimo",
            "bowl": "lomba",
            "tray": "ĥaruti",
            "apple": "duvze",
            "ball": "ŝtelpi",
        },
        {
            "away": ("hluvi {l}ŝe {t}ki", "hluvi {t}ki {l}ŝe"),
            "circle": ("mrogaŝ {t}ki",),
            "up": ("fnepa {t}ki",),
            "closer": ("sciruk {l}ŝe {t}ki",),
            "onto": ("bjeto {l}ŝe {t}ki",),
            "over": ("kraŭzem {l}ŝe {t}ki",),
            "into": ("vundoĉ {l}ŝe {t}ki",),
        },
    ),
}


def generate_sentence(meaning: Meaning, language: str, rng: np.random.Generator) -> tuple[str, str]:
    """Return a sentence for `meaning`, and its conceptual structure with the objects in spoken order.

    Args:
        meaning: A motion, its trajector and any landmark.
        language: A key of `LANGUAGES`.
        rng: Selects among the motion's sentence patterns.
    """
    grammar = LANGUAGES[language]
    patterns = grammar.patterns[meaning[MOTION]]
    pattern = patterns[rng.integers(len(patterns))]
    text = pattern.format(t=grammar.nouns[meaning[TRAJECTOR]], l=grammar.nouns.get(meaning.get(LANDMARK, "")))
    return text, " ".join(
        format_structure(meaning, landmark_first=0 <= pattern.find("{l}") < pattern.find("{t}"))
    )
