"""The same turn on FastAPI, LangGraph, mem0 and Chroma. turns.py runs it, under an interpreter that has them.

It is given every fair saving: async throughout, both searches at once, no model call to store a memory
(`infer=False`), and no check of the answer.
"""

import json
import os
import re
import socket
import sys
from pathlib import Path

os.environ.update(MEM0_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1", OPENAI_API_KEY="unused", MEM0_DIR=sys.argv[2])

import chromadb
import numpy as np
import uvicorn
from fastapi import FastAPI, Header
from fastapi.responses import StreamingResponse
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from mem0 import AsyncMemory
from peer_embedder import SameEmbedder
from pydantic import BaseModel

RULES = "Answer from the sources, and end each sentence with its source's number in square brackets."


class State(MessagesState):
    user: str
    memories: list[str]
    passages: list[str]


class Body(BaseModel):
    content: str
    session_id: str


def stores(folder, embedder):
    chroma = {"provider": "chroma", "config": {"collection_name": "memories", "path": f"{folder}/memories"}}
    memory = AsyncMemory.from_config({"vector_store": chroma})
    memory.embedding_model = embedder
    client = chromadb.PersistentClient(f"{folder}/library", chromadb.Settings(anonymized_telemetry=False))
    return memory, client.get_or_create_collection(
        "library", metadata={"hnsw:space": "cosine"}, embedding_function=None
    )


async def build(memory, library, file):
    given = json.loads(Path(file).read_text(encoding="utf-8"))
    for at in range(0, len(given["texts"]), 1000):
        texts, vectors = given["texts"][at : at + 1000], np.array(given["vectors"][at : at + 1000], np.float32)
        library.add([str(at + n) for n in range(len(texts))], vectors, documents=texts)
    for person, messages in given["histories"].items():
        await memory.add(messages, user_id=person, infer=False)


def graph_of(memory, library, embedder, model):
    async def recall(state):
        found = await memory.search(state["messages"][-1].content, filters={"user_id": state["user"]}, top_k=6)
        return {"memories": [one["memory"] for one in found["results"]]}

    def search(state):
        return {"passages": library.query([embedder.embed(state["messages"][-1].content)], n_results=5)["documents"][0]}

    async def answer(state):
        sources = [("document", text) for text in state["passages"]] + [("memory", text) for text in state["memories"]]
        shown = "".join(
            f'<source kind="{kind}">\n[{n}] {text}\n</source>\n' for n, (kind, text) in enumerate(sources, 1)
        )
        *earlier, question = state["messages"]
        return {
            "messages": [await model.ainvoke([("system", RULES), *earlier[-10:], ("user", shown + question.content)])]
        }

    async def store(state):
        said = [
            {"role": role, "content": one.content}
            for role, one in zip(("user", "assistant"), state["messages"][-2:], strict=True)
        ]
        await memory.add(said, user_id=state["user"], infer=False)

    graph = StateGraph(State)
    for node in (recall, search, answer, store):
        graph.add_node(node)
    graph.add_edge(START, "recall").add_edge(START, "search").add_edge(["recall", "search"], "answer")
    return graph.add_edge("answer", "store")


def app_of(graph, library, embedder):
    app = FastAPI()

    @app.get("/healthz")
    async def health():
        return {"status": "ok"}

    @app.post("/v1/knowledge/library/search")
    def search(body: dict):
        return {"results": library.query([embedder.embed(body["query"])], n_results=5)["documents"][0]}

    @app.post("/v1/chat")
    async def chat(body: Body, authorization: str = Header()):
        user = authorization.split()[-1]

        async def events():
            given = {"messages": [("user", body.content)], "user": user}
            thread = {"configurable": {"thread_id": f"{user}/{body.session_id}"}}
            async for mode, part in graph.astream(given, thread, stream_mode=["messages", "values"]):
                if mode == "values":
                    state = part
                elif part[0].content:
                    yield f"event: delta\ndata: {json.dumps({'text': part[0].content})}\n\n"
            answer = state["messages"][-1].content
            cited = [{"n": n, "quote": state["passages"][int(n) - 1]} for n in re.findall(r"\[([1-5])\]", answer)]
            reply = {"data": {"answer": answer, "citations": cited, "degraded": False}}
            yield f"event: reply\ndata: {json.dumps(reply)}\n\n"

        return StreamingResponse(events(), media_type="text/event-stream")

    return app


async def main(action, folder, onnx, tokenizer, argument):
    embedder = SameEmbedder(onnx, tokenizer)
    memory, library = stores(folder, embedder)
    if action == "build":
        return await build(memory, library, argument)
    model = ChatOpenAI(model="scripted", base_url=argument, streaming=True)
    async with AsyncSqliteSaver.from_conn_string(f"{folder}/threads.db") as saver:
        app = app_of(graph_of(memory, library, embedder, model).compile(saver), library, embedder)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            print(f"serving at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
            await uvicorn.Server(uvicorn.Config(app, access_log=False, backlog=2048)).serve([listener])


if __name__ == "__main__":
    import uvloop

    uvloop.run(main(*sys.argv[1:]))
