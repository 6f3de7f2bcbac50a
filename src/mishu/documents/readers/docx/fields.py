"""Word's fields and content controls: links, and the values of a form."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

from mishu.documents.blocks import TICKED, UNTICKED, linked
from mishu.documents.readers.docx.styles import integer, is_set, value
from mishu.documents.symbols import in_unicode

_MAX_CODE_LENGTH = 2000
_LINK = re.compile(r'HYPERLINK\s+(?:\\[ot]\s+"[^"]*"\s+|\\[hmn]\s+)*(?:"([^"]*)"|([^\s\\"]+))', re.IGNORECASE)
_PLACE = re.compile(r'\\l\s+"([^"]*)"')
_SYMBOL = re.compile(r'SYMBOL\s+(\d{2,5})\b.*?\\f\s+"([^"]*)"', re.IGNORECASE)
# "Enclose characters" draws one character over another. It is how a box is often ticked in Chinese forms.
_ENCLOSED = re.compile(r"EQ\s*\\o\s*\\ac\s*\(\s*(\S)\s*[,;]\s*([^()]{1,4}?)\s*\)", re.IGNORECASE)


@dataclass
class Field:
    start: int
    """How many pieces of its paragraph's text come before it."""
    code: str = ""
    form: Element | None = None

    def shown(self, result: str) -> str:
        if self.form is not None and (box := self.form.find("checkBox")) is not None:
            return TICKED if is_set(box, "default" if box.find("checked") is None else "checked") else UNTICKED
        if self.form is not None and (choices := self.form.find("ddList")) is not None:
            entries = [entry.get("val", "") for entry in choices.iterfind("listEntry")]
            chosen = integer(value(choices, "result") or value(choices, "default"))
            return entries[chosen] if chosen < len(entries) else result
        code = self.code[:_MAX_CODE_LENGTH].strip()
        if link := _LINK.match(code):
            place = _PLACE.search(code)
            return linked(result, (link[1] or link[2] or "") + (f"#{place[1]}" if place else ""))
        if symbol := _SYMBOL.match(code):
            return in_unicode(chr(int(symbol[1])), symbol[2])
        if enclosed := _ENCLOSED.match(code):
            return TICKED if enclosed[1] == "□" and enclosed[2] in "√✓✔" else f"({enclosed[2]})"
        return result


def settle_control(control: Element) -> None:
    """Empties a content control that still shows its prompt, and writes a check box's state in place of its glyph."""
    box = control.find("sdtPr/checkbox")
    if box is None and not is_set(control, "sdtPr/showingPlcHdr"):
        return
    runs = control.findall("sdtContent//r")
    for run in runs:
        run[:] = run.findall("rPr")
    if box is not None and runs:
        SubElement(runs[0], "t").text = TICKED if is_set(box, "checked") else UNTICKED
