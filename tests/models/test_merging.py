import json

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mishu.models.chat_completions import merge_tokens, merged


def event(finish=None, usage=None, end="\n\n", **delta):
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": usage}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}{end}".encode()


def deltas(events):
    return [json.loads(one[5:])["choices"][0]["delta"] for one in events]


def test_tokens_of_one_kind_are_joined():
    given = [event(reasoning_content="Hm"), event(reasoning_content="m."), event(content="五"), event(content="天")]
    assert deltas(merged(given)) == [{"reasoning_content": "Hmm."}, {"content": "五天"}]


@pytest.mark.parametrize(
    "other",
    [
        event(content="<think>"),
        event(content="b", finish="length"),
        event(content="b", usage={"total_tokens": 3}),
        event(content="b", tool_calls=[{"index": 0}]),
        event(content=["b"]),
        b"data: [DONE]\n\n",
        b'data: {"error": {"message": "no"}}\n\n',
        b": ping\n\n",
        b"data: \xff\n\n",
    ],
)
def test_anything_else_passes_unchanged_and_in_its_place(other):
    given = [event(content="a"), other, other, event(content="c")]
    assert list(merged(given)) == given


@given(st.lists(st.text("a天 \n<", min_size=1, max_size=3), max_size=8), st.integers(1, 90), st.booleans())
async def test_the_text_is_the_same_however_the_bytes_arrive_and_a_break_comes_after_it(tokens, size, crlf):
    whole = b"".join(event(content=token, end="\r\n\r\n" if crlf else "\n\n") for token in tokens)

    class Broken(httpx2.AsyncByteStream):
        async def __aiter__(self):
            for at in range(0, len(whole), size):
                yield whole[at : at + size]
            raise httpx2.ReadError("gone")

    response, got = httpx2.Response(200, headers={"content-type": "text/event-stream"}, stream=Broken()), b""
    await merge_tokens(response)
    with pytest.raises(httpx2.ReadError):
        async for part in response.aiter_raw():
            got += part
    assert "".join(delta["content"] for delta in deltas(filter(None, got.splitlines()))) == "".join(tokens)
