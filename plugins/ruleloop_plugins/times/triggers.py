"""The cheap first look at a message: whether it could name a time at all, and in which language."""

import re
from string import ascii_lowercase, ascii_uppercase

_FULL_WIDTH = "".join(map(chr, range(0xFF01, 0xFF5F)))
_FOLDS = str.maketrans(
    _FULL_WIDTH + ascii_uppercase + "\u3000\u00a0\u202f’–—〜〇兩個週禮點時鐘號後來這現間過從與頭華節誕聖國慶勞動兒婦"
    "農曆歷陰舊臘閏當將會預約訂買經剛請幫發貨單簽購開嗎給們還沒見為於徑議問題積種幾餘遲換調氣說證聰線網樓終歲紀屆裡東麼萬軍黨際",
    "".join(chr(ord(wide) - 0xFEE0) for wide in _FULL_WIDTH).lower()
    + ascii_lowercase
    + "   '--~零两个周礼点时钟号后来这现间过从与头华节诞圣国庆劳动儿妇"
    "农历历阴旧腊闰当将会预约订买经刚请帮发货单签购开吗给们还没见为于径议问题积种几余迟换调气说证聪线网楼终岁纪届里东么万军党际",
)
_ONLY_LETTERS = bytes(code if chr(code) in ascii_lowercase else ord(" ") for code in range(256))
_ENGLISH = frozenset(
    b"""now present moment today tonight tonite tomorrow tomorow tommorow tommorrow tmr tmrw yesterday ago later noon
    midday midnight morning afternoon evening night clock oclock pm eod half quarter past hence asap soon
    second seconds sec secs minute minutes min mins hour hours hr hrs day days week weeks weekend fortnight fortnights
    month months year years monday tuesday wednesday thursday friday saturday sunday mon tue tues wed weds thu thur
    thurs fri sat sun january february febuary march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec christmas xmas easter thanksgiving halloween juneteenth mayo
    otd date yday wk wks yr yrs""".split()
)
_ENGLISH_NUMBER = re.compile(
    r"\d(?:[:/.\\-] ?\d| [/.-] \d|st|nd|rd|th| ?[ap]\.?m|h\b"
    r"|(?<=q\d)|(?<=at \d)|(?<=[ (][12][09]\d\d)\b|(?<=on \d{8}))"
    r"|at (?:this time|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b| a\.?m(?<!i am)\b"
).search
_HAN = re.compile("[一-鿿]").search
_CHINESE = re.compile(
    r"[今明昨前后当][天日晚早晨夜儿年]|[周月年]|星期|礼拜|季度|[上中下]午|[早晚][上晨间]|[凌清]晨|傍晚|[半深午]夜|夜[里间]"
    r"|现在|此刻|马上|立[刻即]|双[十1]|节|元旦|圣诞|国庆|平安夜"
    r"|[\d零一二两三四五六七八九十百廿卅半] ?个?半?(?:[点时号日天秒]|分钟|小时|钟头|刻钟)|\d[:/.-]\d"
).search


def fold(text: str) -> str:
    """Lower case, half-width and simplified, character for character, so that positions hold."""
    return text.lower() if text.isascii() else text.translate(_FOLDS)


def languages_in(folded: str) -> tuple[str, ...]:
    """The names of the grammars worth trying."""
    words = folded.encode("ascii", "replace").translate(_ONLY_LETTERS).split()  # far quicker than a pattern
    english = not _ENGLISH.isdisjoint(words) or _ENGLISH_NUMBER(folded)
    if not folded.isascii() and _HAN(folded) and (english or _CHINESE(folded)):
        return ("chinese", "english") if english and words else ("chinese",)
    return ("english",) if english else ()
