"""Sending back a file that someone uploaded."""

from urllib.parse import quote

from fastapi import Response


def download(data: bytes, name: str) -> Response:
    """Always as a download, so that an uploaded page never runs as one of ours."""
    disposition = f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2], safe='')}"
    headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
    return Response(data, headers=headers, media_type="application/octet-stream")
