"""Pictures and voice notes as messages."""

import re
from dataclasses import replace

import sqlalchemy as sa

from mishu.capabilities.memory.transcript import Transcript
from mishu.capabilities.memory.types import MAX_CHARACTERS, NewMessage, NewMessages, StoredMessage, own
from mishu.core import MishuError, NotFound, Principal, TooLarge, UnreadableFile, storable, validate_arguments
from mishu.i18n import Translations
from mishu.models import Multimodal, data_url
from mishu.search import Index
from mishu.store import Database, Files
from mishu.store.tables import messages
from mishu.text import language_of

_MAX_BYTES = 20 * 2**20
_SIGNATURES = {
    rb"\x89PNG\r\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"RIFF....WAVE": "audio/wav",
    rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": "audio/mp3",
    rb"OggS": "audio/ogg",
    rb"fLaC": "audio/flac",
    rb"....ftyp(M4A|mp4|isom)": "audio/m4a",
    rb"\x1a\x45\xdf\xa3": "audio/webm",
}


class Media:
    def __init__(
        self,
        database: Database,
        files: Files,
        index: Index,
        transcript: Transcript,
        multimodal: Multimodal,
        translations: Translations,
    ) -> None:
        self._database = database
        self._files = files
        self._index = index
        self._transcript = transcript
        self._multimodal = multimodal
        self._translations = translations

    async def add(self, principal: Principal, session_id: str, data: bytes, caption: str = "") -> StoredMessage:
        if len(data) > _MAX_BYTES:
            raise TooLarge("A picture or voice note may have up to 20 MB. Send a smaller one.")
        kind = next((kind for start, kind in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)
        if not kind:
            raise UnreadableFile("The file is no PNG, JPEG, GIF, WebP, WAV, MP3, OGG, FLAC, M4A or WebM. Convert it.")
        medium = kind.partition("/")[0]
        if medium == "image":
            text = await self._multimodal.describe(
                data, kind, self._translations.say("describe_picture", language_of(caption))
            )
        else:
            text = await self._multimodal.transcribe(data, kind)
        message = NewMessage(role="user", content=storable(f"{caption}\n{text}").strip()[:MAX_CHARACTERS])
        validate_arguments(NewMessages, session_id=session_id, messages=[message])
        [draft] = await self._transcript.draft([message], with_vectors=True, medium=medium)
        if medium == "image":
            draft.rows[0] = await self._index.with_picture(draft.rows[0], data_url(data, kind))
        kept = replace(draft, file=(file := await self._files.store(data)))

        def store(connection: sa.Connection) -> StoredMessage:
            self._files.keep(connection, file)
            return self._transcript.store(connection, principal, session_id, [kept])[0]

        try:
            return await self._database.write(store)
        except MishuError:
            await self._files.discard([file])
            raise

    async def original(self, principal: Principal, message_id: str) -> bytes:
        query = sa.select(messages.c.file).where(own(messages, principal), messages.c.id == storable(message_id))
        if not (file := await self._database.read(lambda connection: connection.scalar(query))):
            raise NotFound(f"You have no picture or voice note '{storable(message_id)}'.")
        return await self._files.load(file)
