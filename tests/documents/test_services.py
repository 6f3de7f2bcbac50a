import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from pydantic import ValidationError

from mishu.core import Unavailable, UnreadableFile
from mishu.documents import Parser, ParserSettings

ROWS = [["城市", "上限"], ["杭州", "450"], ["成都", "450"]]
TABLE = "<table><tr><td>城市<td>上限<tr><td>杭州<td rowspan=2>450<tr><td>成都</table>"
CONTENT = [
    {"type": "header", "text": "内部资料", "page_idx": 0},
    {"type": "text", "text": "差旅", "text_level": 1, "page_idx": 0, "bbox": [100, 100, 500, 200]},
    {"type": "equation", "text": "$$\na^2\n$$", "page_idx": 0},
    {"type": "table", "table_body": TABLE, "table_caption": ["表1"], "page_idx": 1},
    {"type": "image", "image_caption": ["图1"], "page_idx": 1},
]
MIDDLE = {"pdf_info": [{"page_idx": 0, "page_size": [600, 800]}]}
MINERU = {"results": {"document": {"content_list": json.dumps(CONTENT), "middle_json": json.dumps(MIDDLE)}}}


def item(label, page, **fields):
    box = {"l": 60, "t": 720, "r": 300, "b": 640, "coord_origin": "BOTTOMLEFT"}
    return {"label": label, "prov": [{"page_no": page, "bbox": box}], **fields}


def cell(text, row, column, rows=1):
    return {
        "text": text,
        "column_header": row == 0,
        "start_row_offset_idx": row,
        "end_row_offset_idx": row + rows,
        "start_col_offset_idx": column,
        "end_col_offset_idx": column + 1,
    }


def to(*paths):
    return [{"$ref": f"#/{path}"} for path in paths]


CELLS = [cell("城市", 0, 0), cell("上限", 0, 1), cell("杭州", 1, 0), cell("450", 1, 1, 2), cell("成都", 2, 0)]
DOCUMENT = {
    "body": {"children": to("texts/0", "texts/1", "groups/0", "tables/0", "pictures/0")},
    "groups": [{"label": "unspecified", "children": to("texts/2")}],
    "texts": [
        item("page_header", 1, text="内部资料"),
        item("section_header", 1, text="差旅", level=1),
        item("formula", 1, text="a^2"),
        item("caption", 2, text="表1"),
        item("caption", 2, text="图1"),
    ],
    "tables": [
        item(
            "table",
            2,
            captions=to("texts/3"),
            children=to("texts/3"),
            data={"num_rows": 3, "num_cols": 2, "table_cells": CELLS},
        )
    ],
    "pictures": [item("picture", 2, captions=to("texts/4"), children=to("texts/4"))],
    "pages": {page: {"size": {"width": 600, "height": 800}} for page in "12"},
}
DOCLING = {"status": "success", "document": {"json_content": DOCUMENT}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        if self.server.status:
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(json.dumps(self.server.reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.reply = [], 200, {}
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


async def read(service, provider, name="a.pdf"):
    settings = ParserSettings(provider=provider, base_url=f"http://127.0.0.1:{service.server_port}", api_key="key")
    return await Parser(settings).parse(name, b"content")


@pytest.mark.parametrize(
    ("provider", "reply", "path", "header"),
    [("mineru", MINERU, "/file_parse", "Authorization"), ("docling", DOCLING, "/v1/convert/file", "X-Api-Key")],
)
async def test_a_service_gives_formulas_tables_pages_and_boxes(service, provider, reply, path, header):
    service.reply = reply
    blocks = await read(service, provider)
    assert [(block.type, block.page, block.rows or block.text) for block in blocks] == [
        ("heading", 1, "差旅"),
        ("formula", 1, "a^2"),
        ("text", 2, "表1"),
        ("table", 2, ROWS),
        ("image", 2, "图1"),
    ]
    assert (blocks[0].bbox, blocks[3].headings) == ((60, 80, 300, 160), ("差旅",))
    ((asked, headers, body),) = service.asked
    assert asked == path and headers[header].endswith("key") and b'name="files"' in body


async def test_other_formats_stay_at_home(service):
    assert (await read(service, "mineru", "a.txt"))[0].text == "content"
    assert not service.asked


@pytest.mark.parametrize(("status", "cause"), [(None, "cannot be reached"), (503, "HTTP 503"), (200, "expected form")])
async def test_a_service_that_is_down_is_not_the_fault_of_the_file(service, status, cause):
    service.status = status
    with pytest.raises(Unavailable, match=cause):
        await read(service, "mineru")


async def test_a_file_that_the_service_cannot_read_is_refused(service):
    service.reply = {"status": "failure"}
    with pytest.raises(UnreadableFile, match=r"a\.pdf: the docling service could not read"):
        await read(service, "docling")


def test_a_provider_needs_an_address():
    with pytest.raises(ValidationError, match="base_url"):
        ParserSettings(provider="mineru")
