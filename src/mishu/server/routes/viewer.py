"""Looking inside a document or a person's own file, as a citation's reader does."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from mishu.capabilities.knowledge.catalogue import StoredPassage
from mishu.core import Name, Value
from mishu.documents import Block
from mishu.server.dependencies import CurrentUser, KnowledgeDep, injected
from mishu.server.viewer import DocumentViewer, RenderedPage

router = APIRouter(tags=["Knowledge"])

_PICTURE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/webp": {}}}}}


ViewerDep = Annotated[DocumentViewer, injected("viewer")]
Version = Annotated[int | None, Query(ge=1, lt=2**31, description="The active one if absent.")]
Page = Annotated[int, Query(ge=1, lt=2**31)]


class PassageList(Value):
    passages: list[StoredPassage]


class BlockList(Value):
    blocks: list[Block]


@router.get("/knowledge/{kb}/passages/{name:path}")
async def list_passages(
    kb: str, name: str, knowledge: KnowledgeDep, asker: CurrentUser, version: Version = None
) -> PassageList:
    """The pieces that are searched and cited, in reading order."""
    return PassageList(passages=await knowledge.catalogue.passages(asker, kb, name, version))


@router.get("/knowledge/{kb}/blocks/{name:path}")
async def list_blocks(
    kb: str, name: str, knowledge: KnowledgeDep, asker: CurrentUser, viewer: ViewerDep, version: Version = None
) -> BlockList:
    """Reads the original again, which takes as long as its upload did. For the base's editors and approvers."""
    original = await knowledge.catalogue.opened(asker, kb, name, version)
    await knowledge.catalogue.require_manager(asker, kb)
    return BlockList(blocks=await viewer.blocks(original))


@router.get("/knowledge/{kb}/pages/{name:path}", **_PICTURE)
async def draw_page(
    kb: str,
    name: str,
    knowledge: KnowledgeDep,
    asker: CurrentUser,
    viewer: ViewerDep,
    page: Page = 1,
    version: Version = None,
) -> Response:
    """Of a PDF or a picture. The headers `Page-Width` and `Page-Height` are in the unit of a `bbox`."""
    return _picture(await viewer.page(await knowledge.catalogue.opened(asker, kb, name, version), page))


@router.get("/files/{id}/passages")
async def list_file_passages(id: Name, knowledge: KnowledgeDep, asker: CurrentUser) -> PassageList:
    """The passages of your own file, in reading order."""
    [file] = await knowledge.attachments.named(asker, [id])
    return PassageList(passages=await knowledge.catalogue.passages(asker, file.kb, file.name))


@router.get("/files/{id}/pages", **_PICTURE)
async def draw_file_page(
    id: Name, knowledge: KnowledgeDep, asker: CurrentUser, viewer: ViewerDep, page: Page = 1
) -> Response:
    """A page of your own PDF or picture, as a WebP."""
    [file] = await knowledge.attachments.named(asker, [id])
    return _picture(await viewer.page(await knowledge.catalogue.opened(asker, file.kb, file.name), page))


def _picture(sheet: RenderedPage) -> Response:
    headers = {
        "Page-Count": str(sheet.pages),
        "Page-Width": f"{sheet.width:g}",
        "Page-Height": f"{sheet.height:g}",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(sheet.picture, headers=headers, media_type="image/webp")
