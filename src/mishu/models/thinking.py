"""Keeping a model's reasoning out of its answer."""

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkingFilter:
    """Takes a reply in pieces, which may split a tag anywhere.

    Some chat templates put the opening tag into the prompt, so the reply has only the closing one. What came before
    it then turns out to be reasoning, and `feed` reports that the answer starts again.
    """

    def __init__(self) -> None:
        self.answer = ""
        self._held = ""
        self._thinking = False
        self._closed = False

    def feed(self, piece: str) -> tuple[bool, str]:
        """Whether the text given out so far is void, and the new text."""
        self._held += piece
        if not self.answer and not self._thinking and self._held.lstrip().startswith(_OPEN):
            self._thinking = True
        void = False
        if (self._thinking or not self._closed) and _CLOSE in self._held:
            before, after = self._held.split(_CLOSE, 1)
            # An answer may itself talk about the tags.
            if self._thinking or not _mentions_tag(self.answer + before):
                void, self.answer, self._held, self._thinking = bool(self.answer), "", after, False
            self._closed = True
        if self._thinking:
            self._held = self._held[-len(_CLOSE) :]
            return void, ""
        start = self._held.rfind("<")
        unfinished = start >= 0 and any(tag.startswith(self._held[start:]) for tag in (_OPEN, _CLOSE))
        return void, self._release(start if unfinished else len(self._held))

    def finish(self) -> str:
        return "" if self._thinking else self._release(len(self._held))

    def _release(self, length: int) -> str:
        text, self._held = self._held[:length], self._held[length:]
        text = text if self.answer else text.lstrip()
        self.answer += text
        return text


def _mentions_tag(text: str) -> bool:
    return _OPEN in text or text.endswith("`")
