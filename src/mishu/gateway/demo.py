"""The demo's sign-in. It hands out keys, so only a page of this server, in a browser on this machine, may have it."""

from collections.abc import Sequence
from importlib.resources import files
from ipaddress import ip_address
from pathlib import Path

from fastapi import APIRouter, Request, Response

from mishu.core import Forbidden, Principal, Value
from mishu.declarations import read_yaml
from mishu.directory import Keys, Users

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


class DemoPerson(Principal):
    """`about` and `examples` are by language."""

    key: str
    about: dict[str, str]
    examples: dict[str, list[str]]


class Demo(Value):
    people: list[DemoPerson]
    model: str | None


async def demo_people(users: Users, keys: Keys, principals: Sequence[Principal]) -> list[DemoPerson]:
    """Each with a new key. One who is in the directory already keeps the roles that they have there."""
    if not principals:
        return []
    known = {user.user_id for user in await users.all(principals[0].tenant)}
    tour, people = read_yaml(Path(str(files("mishu.app") / "sample" / "tour.yaml"))), []
    for person in principals:
        if person.user_id not in known:
            await users.put(person.tenant, person.user_id, roles=person.roles, attributes=person.attributes)
        key = (await keys.create(person.tenant, person.user_id)).key
        people.append(DemoPerson(**person.model_dump(), **tour[person.user_id], key=key))
    return people


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def is_local(request: Request) -> bool:
    """A name other than `localhost` may be a stranger's that resolves here. A bare nginx shows by its HTTP/1.0."""
    name, _, port = request.headers.get("host", "").rpartition(":")
    name = name if port.isdigit() else request.headers.get("host", "")
    return (
        all(end and is_loopback(end[0]) for end in (request.scope.get("client"), request.scope.get("server")))
        and (name == "localhost" or is_loopback(name.strip("[]")))
        and request.scope["http_version"] != "1.0"
        and not any(header in request.headers for header in _PROXY_HEADERS)
    )


def demo_router(demo: Demo) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post("/console/demo")
    async def sign_in(request: Request, response: Response) -> Demo:
        if not is_local(request) or request.headers.get("origin") != f"http://{request.headers['host']}":
            raise Forbidden("The demo signs in only its own page on this machine. Paste one of the keys it printed.")
        response.headers["Cache-Control"] = "no-store"
        return demo

    return router
