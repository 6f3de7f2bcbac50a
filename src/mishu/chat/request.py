"""What a person sends."""

from typing import Annotated, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from mishu.core import Name, Text, Value
from mishu.memory import MAX_CHARACTERS


class ChatRequest(Value):
    content: Annotated[Text, Field(max_length=MAX_CHARACTERS)] | None = Field(
        default=None, description="Required unless there is an `action`."
    )
    session_id: Name | None = Field(default=None, description="Continues a conversation; a new one begins if absent.")
    business_type: Literal["text_chat", "rag_qa", "data_query"] | None = Field(
        default=None,
        validation_alias=AliasChoices("business_type", "request_type"),
        description="Chosen for you if absent.",
    )
    agent: Name | None = Field(default=None, description="Hands the message to this agent, as `@name` does.")
    action: Literal["confirm", "cancel"] | None = Field(default=None, description="Answers the pause `pause_id`.")
    pause_id: Name | None = None
    attachments: list[Name] = Field(default=[], max_length=20, description="Ids from POST /v1/files.")
    task: Name | None = Field(default=None, description="Memories that hold only for this task are recalled.")
    workspace: Name | None = Field(default=None, description="Keeps memories to one project or application.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.content and not self.action:
            raise ValueError("content: Field required")
        if bool(self.action) != bool(self.pause_id):
            raise ValueError("give `action` and `pause_id` together")
        return self

    @property
    def text(self) -> str:
        return self.content or str(self.action)


class Turn(ChatRequest):
    """A request as stored. An order to forget has been carried out by now, and its words are gone."""

    forgot: int | None = None
