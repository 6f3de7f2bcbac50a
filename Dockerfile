ARG PYTHON=3.13

FROM python:${PYTHON} AS build
ARG EXTRAS=all
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY console console
COPY src src
# The package's build makes the web console, with a Node from PyPI that stays in this stage.
RUN python -m venv /opt/mishu \
    && /opt/mishu/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:${PYTHON}-slim
RUN useradd --uid 1000 --create-home mishu \
    && install --directory --owner mishu --group mishu /workspace /home/mishu/.cache
COPY --from=build /opt/mishu /opt/mishu
ENV PATH=/opt/mishu/bin:$PATH PYTHONUNBUFFERED=1
USER 1000
WORKDIR /workspace
RUN mishu init
# The cache holds the embedder and the reranker, which are downloaded on first use.
VOLUME ["/workspace", "/home/mishu/.cache"]
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=8); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["mishu", "serve", "--host", "0.0.0.0"]
