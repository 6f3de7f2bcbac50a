"""One module for each group of routes."""

from mishu.gateway.routes import (
    audit,
    chat,
    data,
    directory,
    files,
    improving,
    knowledge,
    memory,
    models,
    runs,
    sessions,
)

ROUTERS = [
    part.router for part in (chat, sessions, memory, knowledge, files, data, runs, improving, models, directory, audit)
]
