"""The number of a list's item in a style that .docx names, such as `lowerRoman` or `chineseCounting`."""

_DIGITS = "零一二三四五六七八九"
_ROMAN = ((100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))


def spelled(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not 0 < number < 400:
        return str(number)
    if style == "decimalZero":
        return f"{number:02}"
    if style == "ideographTraditional" and number <= 10:
        return "甲乙丙丁戊己庚辛壬癸"[number - 1]
    if "Counting" in style or style.startswith("chinese"):
        return _chinese(number)
    if style.endswith(("Letter", "Roman")):
        text = _roman(number) if style.endswith("Roman") else chr(97 + (number - 1) % 26) * ((number + 25) // 26)
        return text.upper() if style.startswith("upper") else text
    return chr(ord("①") + number - 1) if "EnclosedCircle" in style and number <= 20 else str(number)


def _chinese(number: int) -> str:
    places = zip(f"{number:03}", ("百", "十", ""), strict=True)
    text = "".join(_DIGITS[int(digit)] + (unit if digit != "0" else "") for digit, unit in places).strip("零")
    return text[1:] if text.startswith("一十") else text


def _roman(number: int) -> str:
    text = ""
    for worth, letters in _ROMAN:
        times, number = divmod(number, worth)
        text += letters * times
    return text
