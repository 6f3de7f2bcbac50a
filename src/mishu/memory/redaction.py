"""Taking erased words out of the log of a run that only had them as background, so that the run can go on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mishu.core import ERASED
from mishu.runtime import Event
from mishu.text import normalise, query_terms, sentences, terms

_REPEATED_SHARE = 0.3
_DISTINCTIVE_BYTES = 12
_IDS = ("id", "document_id", "run_id")
_TEXTS = ("content", "text", "context", "quote", "query", "rules", "document")
_FRAGMENT = re.compile(r"(\n| \[…\] )")
_NUMBER = re.compile(r"^\[\d+\] ")


@dataclass(frozen=True)
class Redaction:
    """`words` are the person's own, and `echoes` the replies and summaries that repeat them."""

    names: frozenset[str]
    words: Sequence[str]
    echoes: Sequence[str]
    containing: str | None

    def apply(self, events: Sequence[Event], is_turn: bool) -> dict[int, Any] | None:
        """The contents to replace, by event. None if the run used the words: in its task, a question, a call or
        what its model wrote. A turn's reply is not judged here, but with the transcript.
        """
        prompted = {event.key for event in events if event.kind == "prompt"}
        written = [event for event in events if event.kind == "step" and event.key in prompted and not is_turn]
        if any(self._repeated_in(" ".join(_strings(event.content))) for event in written):
            return None
        blanker = _Blanker([*self.words, *self.echoes, *self._copies(events)], self.containing)
        contents = {event.seq: self._without(event.content, blanker, self._is_background(event)) for event in events}
        left = "\n".join(_strings(list(contents.values())))
        if any(sentence in left for words in self.words for sentence in sentences(words) if _is_distinctive(sentence)):
            return None
        if self.containing and normalise(self.containing) in normalise(left):
            return None
        return {event.seq: contents[event.seq] for event in events if contents[event.seq] != event.content}

    def _repeated_in(self, text: str) -> bool:
        return any(repeats(text, words) for words in self.words)

    def _is_background(self, event: Event) -> bool:
        if event.kind == "step":
            return bool(self.containing) or not self.names.isdisjoint(_strings(event.content))
        return event.kind in ("prompt", "delta")

    def _copies(self, events: Sequence[Event]) -> Iterator[str]:
        """The erased things as this run read them, which may be an earlier wording, and drafts that repeat them."""
        for event in events:
            for part in _objects(event.content):
                is_draft = event.kind == "delta" or (event.kind == "prompt" and part.get("role") == "assistant")
                for text in (part[name] for name in _TEXTS if isinstance(part.get(name), str)):
                    if self._is_erased(part) or (is_draft and self._repeated_in(text)):
                        yield text

    def _is_erased(self, value: Any) -> bool:
        found = [value.get(name) for name in _IDS] if isinstance(value, dict) else [value]
        return any(isinstance(name, str) and name in self.names for name in found)

    def _without(self, value: Any, blanker: "_Blanker", is_background: bool) -> Any:
        if isinstance(value, list):
            kept = [item for item in value if not (is_background and any(map(self._is_erased, _with_parts(item))))]
            return [self._without(item, blanker, is_background) for item in kept]
        if not isinstance(value, dict):
            return value
        return {
            name: blanker.blank(part)
            if is_background and name in _TEXTS and isinstance(part, str)
            else None
            if is_background and isinstance(part, dict) and self._is_erased(part)
            else self._without(part, blanker, is_background or name == "history")
            for name, part in value.items()
        }


class _Blanker:
    def __init__(self, texts: Sequence[str], containing: str | None) -> None:
        self._whole = "\n".join(dict.fromkeys(texts))
        self._sentences = {one for text in texts for one in sentences(text) if _is_distinctive(one)}
        # A word or two could be anyone's, so they go only where they stand as a message or a memory of their own.
        short = [re.escape(text) for text in set(texts) if text.strip() and not _is_distinctive(text)]
        self._short = short and re.compile(rf"(?:^|(?<=[\]):] ))(?:{'|'.join(short)})(?=$| \[)", re.MULTILINE)
        self._containing = containing and normalise(containing)

    def blank(self, text: str) -> str:
        text = "".join(map(self._fragment, _FRAGMENT.split(text)))
        for sentence in self._sentences:
            text = text.replace(sentence, ERASED)
        return self._short.sub(ERASED, text) if self._short else text

    def _fragment(self, fragment: str) -> str:
        """A prompt may hold only the start or the end of a text."""
        bare = _NUMBER.sub("", fragment)
        if _is_distinctive(bare) and bare in self._whole:
            return ERASED
        return ERASED if self._containing and self._containing in normalise(fragment) else fragment


def repeats(text: str, original: str, quoted: str = "") -> bool:
    """By shared words and figures. What the text took from the `quoted` documents is no repetition."""
    wanted = set(query_terms(original))
    shared = wanted & set(terms(text)) - set(terms(quoted))
    figures = {term for term in shared if any(map(str.isdigit, term))}
    # A small figure is common, so it counts only beside a shared word or as all that the text says.
    telling = any(len(term) > 1 for term in shared - figures) or len(text) < 12
    has_figure = any(len(figure) > 2 or telling for figure in figures)
    return has_figure or len(shared - figures) > _REPEATED_SHARE * len(wanted)


def _is_distinctive(text: str) -> bool:
    return len(text.strip().encode()) >= _DISTINCTIVE_BYTES or bool(re.search(r"\d{3}|\w\.\w", text))


def _with_parts(item: Any) -> list[Any]:
    parts = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    return [item, *(part for part in parts if isinstance(part, dict))]


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(part)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _strings(part)
