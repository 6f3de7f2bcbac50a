"""The `chat` section of the settings."""

from pydantic import Field

from mishu.core import Name, Value


class ChatSettings(Value):
    steps: int = Field(default=10, ge=1, description="Calls of the model in one turn.")
    tool_calls: int = Field(default=30, ge=0, description="Calls of tools in one turn.")
    tokens: int = Field(default=300_000, ge=1, description="Tokens in one turn.")
    seconds: float | None = Field(default=None, gt=0, description="A turn's time; 3 × `llm.max_seconds` if absent.")
    tools: list[Name] = Field(
        default=["*"], description="Which of the workspace's and connectors' tools chat may call."
    )
    max_tools: int = Field(default=12, ge=1, description="With more forms and such tools, those that fit are offered.")
