"""A server's answers as a model can read them."""

from collections.abc import Iterable

from mcp import types

Contents = types.TextResourceContents | types.BlobResourceContents


def text_of(parts: Iterable[types.ContentBlock | Contents]) -> str:
    return "\n\n".join(map(_text, parts))


def _text(part: types.ContentBlock | Contents) -> str:
    if isinstance(part, types.TextContent | types.TextResourceContents):
        return part.text
    if isinstance(part, types.EmbeddedResource):
        return _text(part.resource)
    if isinstance(part, types.ResourceLink):
        return f"[The resource {part.name}: {part.uri}]"
    return f"[Left out: {part.mime_type or 'binary data'}, which is not text.]"
