"""The entries that one search in PostgreSQL may find, narrowed step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from mishu.search import postings
from mishu.search.bm25 import Floats, Ints
from mishu.store.postgres import array_literal
from mishu.store.tables import TERM_SPACE

PRODUCT = "-(weights <#> CAST(:weights AS sparsevec))"
"""Of a row of `entry_terms` and the parameter `weights`."""


@dataclass(frozen=True)
class Allowed:
    """The entries of some partitions, or those of them that have these `ids`, which are in order.

    After an upgrade, until the entries have their postings, rows are scanned and give their language by their terms.
    """

    connection: sa.Connection
    has_postings: bool
    partition_ids: Sequence[int]
    size: int
    ids: Ints | None = None
    are_chinese: np.ndarray | None = None

    def only(self, ids: Ints, are_chinese: np.ndarray | None = None) -> "Allowed":
        return replace(self, size=len(ids), ids=ids, are_chinese=are_chinese)

    def having(self, tags: Ints) -> "Allowed":
        """Those with any of the tags."""
        if self.has_postings:
            ids, are_chinese = postings.having(self.connection, self.partition_ids, tags)
            return self.only(ids[kept := self.admits(ids)], are_chinese[kept])
        scan = f"SELECT entry_id FROM entry_terms WHERE {{allowed}} AND {PRODUCT} > 0"
        return self.only(np.sort(ids_of(self.select(scan, weights=any_of(tags)))))

    def admits(self, ids: Ints) -> np.ndarray:
        """Which of these entries of the partitions are allowed."""
        if self.ids is None:
            return np.ones(len(ids), bool)
        return np.asarray(np.append(self.ids, -1)[self.ids.searchsorted(ids)] == ids)  # `isin` would sort them again

    def by_language(self, chinese_entries: int) -> dict[bool, "Allowed"]:
        """Under whether it is Chinese, given how many the partitions hold. A statement must still ask for it."""
        if self.ids is None:
            return {True: replace(self, size=chinese_entries), False: replace(self, size=self.size - chinese_entries)}
        if self.are_chinese is None:
            return {True: self, False: self}
        return {True: self.only(self.ids[self.are_chinese]), False: self.only(self.ids[~self.are_chinese])}

    def select(self, statement: str, **given: Any) -> Sequence[Any]:
        """The statement has `{allowed}` among its conditions, and `{chinese}` for the language of a vector."""
        column, numbers = ("partition_id", self.partition_ids) if self.ids is None else ("entry_id", self.ids)
        chinese = "chinese" if self.has_postings else is_chinese("entry_vectors.entry_id")
        text = sa.text(statement.format(allowed=f"{column} = ANY(CAST(:allowed AS bigint[]))", chinese=chinese))
        return self.connection.execute(text, {**given, "allowed": array_literal(numbers)}).all()


def is_chinese(entry_id: str) -> str:
    """SQL for whether the entry's terms say so."""
    tag = f"CAST('{any_of(postings.CHINESE_TAG)}' AS sparsevec)"
    return f"EXISTS (SELECT FROM entry_terms AS own WHERE own.entry_id = {entry_id} AND own.weights <#> {tag} < 0)"


def ids_of(rows: Sequence[Any]) -> Ints:
    return np.array([row.entry_id for row in rows], np.int64)


def sparse(terms: Ints, weights: Floats) -> str:
    pairs = ",".join(f"{term}:{weight:.4g}" for term, weight in zip(terms.tolist(), weights.tolist(), strict=True))
    return f"{{{pairs}}}/{TERM_SPACE}"


def any_of(tags: Ints) -> str:
    """Weights whose `PRODUCT` is above 0 for an entry that has one of the tags."""
    return sparse(tags, np.ones(len(tags)))
