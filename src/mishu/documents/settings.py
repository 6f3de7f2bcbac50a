"""How files are read and cut."""

from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from mishu.core import Value
from mishu.core.addresses import Key, Url

_OVERLAPPING = ("recursive", "fixed", "separator", "parent_child")


class SplitSettings(Value):
    strategy: Literal["structure", "recursive", "fixed", "separator", "semantic", "code", "parent_child"] = Field(
        default="structure", description="Where a document is cut."
    )
    size: int | None = Field(
        default=None, ge=2, le=20_000, description="The most characters in a chunk. Each strategy has its own default."
    )
    overlap: int = Field(default=0, ge=0, description="Characters that neighbours share, at most half of `size`.")
    separator: str = Field(default="\n\n", min_length=1, description="Where the strategy `separator` cuts.")

    @property
    def characters(self) -> int:
        return self.size or {"parent_child": 200, "code": 1500}.get(self.strategy, 500)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.overlap and self.strategy not in _OVERLAPPING:
            raise ValueError(f"has an `overlap`, so set `strategy` to one of {', '.join(_OVERLAPPING)}")
        if 2 * self.overlap > self.characters:
            raise ValueError(f"needs an `overlap` of at most half its `size` of {self.characters}")
        if self.separator != "\n\n" and self.strategy != "separator":
            raise ValueError("has a `separator`, so set `strategy` to `separator`")
        return self


class ParserSettings(Value):
    provider: Literal["builtin", "mineru", "docling"] = Field(
        default="builtin", description="Mishu's own readers, or a service."
    )
    base_url: Url | None = Field(default=None, description="The service's address.")
    api_key: Key = Field(default=SecretStr(""), description="The service's key.")
    timeout: float = Field(default=900, gt=0, le=86_400, description="The seconds that one file may take.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.provider != "builtin" and not self.base_url:
            raise ValueError(f"needs a `base_url` for the provider `{self.provider}`")
        if self.provider == "builtin" and self.base_url:
            raise ValueError("has a `base_url`, so set `provider` to `mineru` or `docling`")
        return self
