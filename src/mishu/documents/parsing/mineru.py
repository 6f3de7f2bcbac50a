"""MinerU's wire format."""

import json
from collections.abc import Iterator
from typing import Any

from mishu.core import storable
from mishu.documents.blocks import Block, Box, paragraph, rounded

PATH = "/file_parse"
# Only the middle JSON has the pages' sizes.
OPTIONS = {"return_content_list": "true", "return_middle_json": "true", "return_md": "false"}

_RUNNING = ("header", "footer", "page_number", "discarded")
_BOX_SCALE = 1000


def credentials(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def blocks_of(reply: Any) -> list[Block]:
    (result,) = reply["results"].values()
    pages = _decoded(result.get("middle_json") or {}).get("pdf_info", [])
    sizes = {page["page_idx"]: page["page_size"] for page in pages}
    return [
        block.model_copy(update={"page": int(item["page_idx"]) + 1, "bbox": _box(item, sizes)})
        for item in _decoded(result["content_list"])
        if item["type"] not in _RUNNING
        for block in _blocks(item)
    ]


def _blocks(item: Any) -> Iterator[Block]:
    from mishu.documents.readers.html import read_markup

    kind = item["type"]
    caption, footnote = ("\n".join(item.get(f"{kind}_{part}") or []) for part in ("caption", "footnote"))
    if kind in ("image", "chart"):
        yield Block(type="image", text=storable("\n".join(filter(None, (caption, item.get("content"), footnote)))))
    elif kind == "equation":
        yield Block(type="formula", text=storable(item.get("text", "")).strip().strip("$").strip())
    elif kind == "table":
        yield from (paragraph(caption), *read_markup(item.get("table_body") or ""), paragraph(footnote))
    else:
        text = item.get("text") or item.get("code_body") or "\n".join(item.get("list_items") or [])
        yield from (paragraph(caption), paragraph(text.strip(), item.get("text_level")))


def _box(item: Any, sizes: dict[int, list[float]]) -> Box | None:
    if not item.get("bbox") or item["page_idx"] not in sizes:
        return None
    scaled = zip(item["bbox"], 2 * sizes[item["page_idx"]], strict=True)
    return rounded(value * size / _BOX_SCALE for value, size in scaled)


def _decoded(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value
