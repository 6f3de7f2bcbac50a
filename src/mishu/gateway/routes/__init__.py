"""One module for each group of routes."""

from mishu.gateway.routes import (
    answers,
    audit,
    chat,
    data,
    directory,
    evaluations,
    files,
    improving,
    knowledge,
    memory,
    models,
    runs,
    sessions,
    viewing,
)

ROUTERS = [
    part.router
    for part in (
        chat,
        answers,
        sessions,
        memory,
        knowledge,
        viewing,
        files,
        data,
        runs,
        improving,
        evaluations,
        models,
        directory,
        audit,
    )
]
