"""What a run keeps out of its prompt until the model asks: long results, further tools, and skills."""

from collections.abc import Sequence

from mishu.core import ToolSpec
from mishu.models import Embedder
from mishu.text import estimate_tokens, pieces
from mishu.tools import Signatures, Tool, ToolError, ToolOutcome, from_function, rank_tools

_PAGE_TOKENS = 2500
_FOUND = 5


class OnDemandContext:
    def __init__(
        self,
        tools: Sequence[ToolSpec],
        skills: Sequence[Tool],
        embedder: Embedder | None,
        room: int,
        signatures: Signatures,
    ) -> None:
        self._specs = tools
        self._embedder = embedder
        self._page_tokens = min(_PAGE_TOKENS, room // 4)
        self._pages: dict[str, list[str]] = {}
        # They only show again what another call gave, and that call decided whether it can be trusted.
        own = [
            from_function(f, effect="read", trusted=True, tenants=None, signatures=signatures)
            for f in (self.read_result, self.find_tools)
        ]
        self.tools = {tool.name: tool for tool in (*own, *skills)}
        self._pager, self._finder = own
        self.skill_tools = [tool.spec for tool in skills]

    @property
    def pager(self) -> ToolSpec:
        return self._pager.spec

    @property
    def finder(self) -> ToolSpec:
        return self._finder.spec

    async def read_result(self, id: str, page: int) -> str:
        """Read a further page of a long result."""
        if not 1 <= page <= len(pages := self._pages.get(id, [])):
            raise ToolError(f"The result '{id}' has {len(pages)} pages.")
        return f'{pages[page - 1]}\n[Page {page} of {len(pages)}. For more: read_result with id "{id}".]'

    async def find_tools(self, need: str) -> str:
        """Find further tools, when none of those offered can do what you need. You can then call them."""
        found = await rank_tools(need, self._specs, _FOUND, self._embedder)
        return "\n".join(f"{tool.name}: {' '.join(tool.description.split())[:200]}" for tool in found)

    def first_page(self, key: str, outcome: ToolOutcome) -> str:
        text = outcome.text
        is_fitted = outcome.findings or outcome.tool == self.pager.name
        if is_fitted or estimate_tokens(text) <= self._page_tokens or not text.strip():
            return text
        pages = self._pages[key] = [text[start:end] for start, end in pieces(text, self._page_tokens)]
        return f'{pages[0]}\n[Page 1 of {len(pages)}. For more: read_result with id "{key}".]'

    def opened_by(self, key: str, outcomes: Sequence[ToolOutcome]) -> list[ToolSpec]:
        """The tools that one round of calls has made useful."""
        found = [line for one in outcomes if one.tool == self.finder.name for line in one.text.split("\n")]
        names = {line.partition(":")[0] for line in found}
        paged = any(id.startswith(f"{key}/") for id in self._pages)
        return [tool for tool in self._specs if tool.name in names] + [self.pager] * paged
