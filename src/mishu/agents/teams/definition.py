"""What `teams/<name>.yaml` says."""

from typing import Annotated, Any, Literal, Self

import httpx
from pydantic import AfterValidator, Field, SecretStr, model_validator

from mishu.agents import Task, TaskGraph
from mishu.core import Name, Offer, Text, Value

Label = Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$")]


def _check_url(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535 or url.userinfo or url.query:
        raise ValueError("must be an address such as https://agent.example.com, with any credential in `headers`")
    return text


class RemoteSettings(Value):
    url: Annotated[str, AfterValidator(_check_url)]
    headers: dict[str, SecretStr] = Field(default={}, exclude=True, description="Never stored with a run.")
    effect: Literal["read", "once"] = "once"
    approval: bool | Name = Field(default=True, description="For `once`: the asker's, or a role's.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, value in self.headers.items():
            # The HTTP library would refuse it later, in a message that repeats the secret.
            text = value.get_secret_value()
            if not (name + text).isascii() or not (name + text).isprintable() or text != text.strip():
                raise ValueError(f"has a character in the header '{name}' that no header can hold; copy it again")
        return self


class MemberDefinition(Value):
    agent: Name | None = Field(default=None, description="The member's own name if absent.")
    a2a: RemoteSettings | None = None
    concurrency: int = Field(default=1, ge=1)
    silence: float = Field(default=180, gt=0, description="Seconds. Waiting for people does not count.")
    retries: int = Field(default=1, ge=0, le=10, description="After silence.")
    standby: Label | None = None
    fallback: Label | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.agent and self.a2a:
            raise ValueError("has both `agent` and `a2a`; keep one")
        return self


class Need(Value):
    """Names a result by its task, by its data type, or by both."""

    task: Label | None = None
    type: Label | None = None
    version: int | None = Field(default=None, ge=1, description="The one that this run makes, if absent.")
    if_failed: Literal["stop", "last_good", "go_on"] = "stop"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"task": value} if isinstance(value, str) else value


class TaskDefinition(Value):
    member: Label
    do: Text
    type: Label = "text"
    needs: list[Need] = []
    share: bool | list[Label] = Field(default=False, description="The other members that may read its result.")
    priority: int = 0

    def shows(self, member: str) -> bool:
        return member == self.member or (self.share if isinstance(self.share, bool) else member in self.share)


class TeamDefinition(Offer):
    members: dict[Label, MemberDefinition] = Field(min_length=1)
    tasks: dict[Label, TaskDefinition] = Field(min_length=1, max_length=100)
    answer: Label | None = Field(default=None, description="The task whose result is the answer; else the last.")
    concurrency: int = Field(default=4, ge=1)

    @property
    def final(self) -> str:
        return self.answer or list(self.tasks)[-1]

    def agent_of(self, member: str) -> str:
        return self.members[member].agent or member

    def provider(self, asker: str, need: Need) -> str:
        """The one task that meets a need of the task `asker`. A ValueError says why there is none."""
        found = [name for name, t in self.tasks.items() if need.task in (None, name) and need.type in (None, t.type)]
        if len(found) != 1 or not (need.task or need.type):
            wanted = need.model_dump_json(include={"task", "type"}, exclude_none=True)
            known = ", ".join(f"{name} ({task.type})" for name, task in self.tasks.items())
            raise ValueError(f"the task '{asker}' needs {wanted}, which must fit exactly one of: {known}")
        if not self.tasks[found[0]].shows(member := self.tasks[asker].member):
            raise ValueError(f"the result of '{found[0]}' is private: its `share` does not list '{member}'")
        return found[0]

    def providers(self, asker: str) -> list[str]:
        return [self.provider(asker, need) for need in self.tasks[asker].needs]

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = [other for member in self.members.values() for other in (member.standby, member.fallback) if other]
        for task in self.tasks.values():
            named += [task.member, *(task.share if isinstance(task.share, list) else ())]
        if unknown := set(named) - self.members.keys():
            raise ValueError(f"there is no member '{min(unknown)}'; add it under `members`")
        if self.final not in self.tasks:
            raise ValueError(f"`answer` names no task; use one of: {', '.join(self.tasks)}")
        TaskGraph(Task(id=name, needs=self.providers(name)) for name in self.tasks)
        return self
