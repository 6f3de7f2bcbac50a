"""Knowledge bases on their own."""

import json
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from pydantic import Field, ValidationError
from starlette.datastructures import UploadFile

from mishu.core import Conflict, InvalidInput, Value, checked, describe_errors
from mishu.gateway.caller import Acting, Asker, Call, ThisCall
from mishu.gateway.errors import Problem, body_of
from mishu.knowledge import Base, Document, KnowledgeQuery, NewDocument, NewDocuments, Origin, Retrieved, Upload

router = APIRouter(prefix="/knowledge", tags=["Knowledge"])


class TextsBody(Acting, NewDocuments):
    pass


class FormFields(Acting):
    wait: bool = False


class KnowledgeSearchBody(Acting, KnowledgeQuery):
    pass


class BaseList(Value):
    bases: list[Base]


class DocumentList(Value):
    documents: list[Document]


class FailedFile(Value):
    name: str
    error: Problem


class Added(DocumentList):
    failed: list[FailedFile] = Field(default=[], description="Files that could not be read, when others could.")


class Deleted(Value):
    deleted: str


def _upload_schema() -> dict[str, Any]:
    texts = TextsBody.model_json_schema()
    texts["properties"]["documents"]["items"] = texts.pop("$defs")[NewDocument.__name__]
    fields = {
        "file": {"type": "string", "format": "binary"},
        "roles": {"type": "string", "default": "", "description": "Who may read it, with commas; `[]` for everyone."},
        "wait": {"type": "boolean", "default": False},
    }
    form = {"type": "object", "required": ["file"], "properties": fields}
    return {
        "requestBody": {"content": {"multipart/form-data": {"schema": form}, "application/json": {"schema": texts}}}
    }


@router.get("")
async def list_bases(call: ThisCall, asker: Asker) -> BaseList:
    return BaseList(bases=await call.services.knowledge.catalogue.bases(asker))


@router.post("/{kb}/documents", openapi_extra=_upload_schema())
async def add_documents(kb: str, request: Request, call: ThisCall) -> Added:
    """Add files or texts. A name that exists gets a new version, which keeps its roles unless given others."""
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _add_files(kb, request, call)
    try:
        body = TextsBody.model_validate_json(call.body)
    except ValidationError as error:
        raise InvalidInput(
            f"{describe_errors(error.errors())}. Send JSON `documents`, or a multipart `file`."
        ) from None
    principal, ingestion = await call.act_for(body.user_id), call.services.knowledge.ingestion
    return Added(documents=await ingestion.add(principal, kb, body.documents, body.wait, Origin(call.id)))


async def _add_files(kb: str, request: Request, call: Call) -> Added:
    async with request.form() as form:
        fields = checked(FormFields, **{name: value for name, value in form.items() if name not in ("file", "roles")})
        files = [file for file in form.getlist("file") if isinstance(file, UploadFile)]
        if not files:
            raise InvalidInput("The form has no file. Send one as the part `file`, as in `curl -F file=@handbook.pdf`.")
        roles = _roles(form.getlist("roles"))
        uploads = [checked(Upload, name=file.filename, data=await file.read(), roles=roles) for file in files]
    principal, ingestion = await call.act_for(fields.user_id), call.services.knowledge.ingestion
    documents, failed = [], []
    for upload in uploads:
        try:
            documents += await ingestion.add(principal, kb, [upload], fields.wait, Origin(call.id))
        except (InvalidInput, Conflict) as error:
            failed.append(FailedFile(name=upload.name, error=body_of(error).error))
            if len(failed) == len(uploads):
                raise type(error)(" ".join(file.error.message for file in failed)) from None
    return Added(documents=documents, failed=failed)


def _roles(values: list[UploadFile | str]) -> list[Any] | None:
    """A blank field changes nothing, since forms send one for whatever was not filled in."""
    roles: list[Any] | None = None
    for value in values:
        if not isinstance(value, str):
            raise InvalidInput("roles: send names, not a file.")
        if value.lstrip().startswith("["):
            try:
                roles = [*(roles or ()), *json.loads(value)]
            except (ValueError, RecursionError):
                raise InvalidInput('roles: give names with commas, or a JSON list such as ["hr"].') from None
        elif names := [name.strip() for name in value.replace("，", ",").split(",") if name.strip()]:
            roles = [*(roles or ()), *names]
    return roles


@router.get("/{kb}/documents")
async def list_documents(kb: str, call: ThisCall, asker: Asker) -> DocumentList:
    return DocumentList(documents=await call.services.knowledge.catalogue.documents(asker, kb))


@router.get("/{kb}/documents/{name:path}", response_class=Response)
async def download_document(kb: str, name: str, call: ThisCall, asker: Asker) -> Response:
    """The current version as it was uploaded."""
    original = await call.services.knowledge.catalogue.original(asker, kb, name)
    # Always a download, so that an uploaded page never runs as one of ours.
    disposition = f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2], safe='')}"
    headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
    return Response(original, headers=headers, media_type="application/octet-stream")


@router.delete("/{kb}/documents/{name:path}")
async def delete_document(kb: str, name: str, call: ThisCall, asker: Asker) -> Deleted:
    await call.services.knowledge.ingestion.delete(asker, kb, name)
    return Deleted(deleted=name)


@router.post("/{kb}/search")
async def search_base(kb: str, body: KnowledgeSearchBody, call: ThisCall) -> Retrieved:
    call.on_repeat = "rerun"
    return await call.services.knowledge.search(await call.act_for(body.user_id), body, kb)
