"""PostgreSQL's inverted index: for each term of a partition, the entries that hold it, packed into few rows.

A posting is a 64-bit number: an entry's id, whether it is Chinese, and the term's weight in it. A term's newest
postings are in its row of `term_counts`, which a writer updates anyway, and move to `posting_pages` when they fill a
page. A search thus reads hundreds of postings at the cost of one row. A writer holds the partition's lock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import sqlalchemy as sa

from mishu.search.bm25 import K1, Floats, Ints, Statistics, unpack
from mishu.search.writes import CHINESE, tag_numbers
from mishu.store.postgres import BINARY, array_literal

Weighted = tuple[int, Ints, Floats]
"""An entry's id, its terms, and the BM25 weight of each."""

CHINESE_TAG = tag_numbers([CHINESE])

_POSTING = np.dtype("<i8")
_CHINESE_BIT = 1 << 16  # below it is a weight of one byte, which a search multiplies in place by a rarity of one byte
_ID_SHIFT = 17
_BYTE = 255
_PAGE_BYTES = 2000
_IDS_AT_ONCE = 4096

_GIVEN = (
    "FROM unnest(CAST(:terms AS integer[]), CAST(:starts AS integer[]), CAST(:sizes AS integer[]), {}) "
    "AS given(term, start, size, {})"
)
_OWN = "substring(CAST(:postings AS bytea) FROM start FOR size)"
_WRITE_RECENT = (
    f"INSERT INTO term_counts (partition_id, term, entries, recent) SELECT :partition, term, change, {_OWN} "
    + _GIVEN.format("CAST(:changes AS integer[])", "change")
    + " ON CONFLICT (partition_id, term) DO UPDATE SET entries = term_counts.entries + excluded.entries, recent = "
)
_WRITE_PAGES = (
    f"INSERT INTO posting_pages SELECT term, :partition, last_id, first_id, {_OWN} "
    + _GIVEN.format("CAST(:lasts AS bigint[]), CAST(:firsts AS bigint[])", "last_id, first_id")
    + " ON CONFLICT (term, partition_id, last_id, first_id) DO UPDATE SET postings = "
)
_APPEND_RECENT = sa.text(
    f"WITH written AS ({_WRITE_RECENT} term_counts.recent || excluded.recent RETURNING term, recent) "
    f"SELECT term, recent AS postings FROM written WHERE length(recent) > {_PAGE_BYTES}"
).execution_options(**BINARY)
_REPLACE_RECENT = sa.text(f"{_WRITE_RECENT} excluded.recent")
_APPEND_PAGES = sa.text(f"{_WRITE_PAGES} posting_pages.postings || excluded.postings")
_REPLACE_PAGES = sa.text(f"{_WRITE_PAGES} excluded.postings")

_THESE = "partition_id = ANY(CAST(:partitions AS bigint[])) AND term = ANY(CAST(:terms AS integer[]))"
_OVERLAPPING = f"{_THESE} AND last_id >= :first AND first_id <= :last"
_RECENT = sa.text(f"SELECT term, recent AS postings FROM term_counts WHERE {_THESE}").execution_options(**BINARY)
_PAGES = sa.text(f"SELECT * FROM posting_pages WHERE {_OVERLAPPING}").execution_options(**BINARY)
_FORGET_TERMS = sa.text(f"DELETE FROM term_counts WHERE {_THESE} AND entries = 0 AND recent = ''")
_FORGET_PAGES = sa.text(f"DELETE FROM posting_pages WHERE {_OVERLAPPING} AND postings = ''")
_FREQUENCIES = sa.text(f"SELECT term, sum(entries) AS entries FROM term_counts WHERE {_THESE} GROUP BY term")
_READ = sa.text(
    f"SELECT term, string_agg(recent, '') AS postings FROM term_counts WHERE {_THESE} GROUP BY term "
    f"UNION ALL SELECT term, postings FROM posting_pages WHERE {_THESE}"
).execution_options(**BINARY)


@dataclass(frozen=True)
class _Lists:
    """Lists of postings laid end to end, with the term and the size of each."""

    terms: Ints
    sizes: Ints
    postings: Ints

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "_Lists":
        packed = [row.postings for row in rows]
        sizes = np.array([len(own) // _POSTING.itemsize for own in packed], np.int64)
        return cls(np.array([row.term for row in rows], np.int64), sizes, np.frombuffer(b"".join(packed), _POSTING))

    @classmethod
    def empty(cls, terms: Ints) -> "_Lists":
        return cls(terms, np.zeros(len(terms), np.int64), np.zeros(0, _POSTING))

    @property
    def ids(self) -> Ints:
        return self.postings >> _ID_SHIFT

    @property
    def starts(self) -> Ints:
        starts: Ints = np.cumsum(self.sizes) - self.sizes
        return starts

    def without(self, ids: Ints) -> "_Lists":
        kept = ~np.isin(self.ids, ids)
        sizes = np.bincount(np.repeat(np.arange(len(self.terms)), self.sizes)[kept], minlength=len(self.terms))
        return _Lists(self.terms, sizes, self.postings[kept])

    def only(self, wanted: np.ndarray) -> "_Lists":
        return _Lists(self.terms[wanted], self.sizes[wanted], self.postings[np.repeat(wanted, self.sizes)])

    def write(self, connection: sa.Connection, statement: sa.Executable, partition_id: int, **more: Ints) -> Any:
        """`more` are the statement's other arrays, with a number for each list."""
        width = _POSTING.itemsize
        arrays = {"terms": self.terms, "starts": 1 + width * self.starts, "sizes": width * self.sizes, **more}
        given = {"partition": partition_id, "postings": self.postings.astype(_POSTING).tobytes()}
        return connection.execute(statement, given | {name: array_literal(own) for name, own in arrays.items()})


def add(connection: sa.Connection, partition_id: int, entries: Sequence[Weighted], are_counted: bool = False) -> None:
    """With `are_counted`, the terms' counts include these entries already."""
    ids, terms, weights = zip(*entries, strict=True)
    levels = np.ceil(np.concatenate(weights) * _BYTE / (K1 + 1)).clip(1, _BYTE).astype(np.int64)
    languages = np.array([_CHINESE_BIT * (CHINESE_TAG[0] in own) for own in terms])
    postings = np.repeat(np.array(ids, np.int64) << _ID_SHIFT | languages, list(map(len, terms))) | levels
    every = np.concatenate(terms)
    new = _Lists(*np.unique(every, return_counts=True), postings[np.argsort(every, kind="stable")])
    if rows := new.write(connection, _APPEND_RECENT, partition_id, changes=new.sizes * (not are_counted)).all():
        full = _Lists.of(rows)
        firsts, lasts = (end.reduceat(full.ids, full.starts) for end in (np.minimum, np.maximum))
        full.write(connection, _APPEND_PAGES, partition_id, firsts=firsts, lasts=lasts)
        emptied = _Lists.empty(full.terms)
        emptied.write(connection, _REPLACE_RECENT, partition_id, changes=emptied.sizes)


def remove(connection: sa.Connection, partition_id: int, entries: Sequence[tuple[int, bytes]]) -> None:
    """Takes each entry's id and packed terms. Near ids go together, so that few pages are in memory at a time."""
    for _, near in groupby(sorted(entries), lambda entry: entry[0] // _IDS_AT_ONCE):
        gone, packed = zip(*near, strict=True)
        ids = np.array(gone)
        terms, counts = np.unique(np.concatenate([unpack(own)[0] for own in packed]), return_counts=True)
        these = _these([partition_id], terms) | {"first": gone[0], "last": gone[-1]}
        recent = _Lists.of(connection.execute(_RECENT, these).all()).without(ids)
        recent.write(connection, _REPLACE_RECENT, partition_id, changes=-counts[terms.searchsorted(recent.terms)])
        connection.execute(_FORGET_TERMS, these)
        if rows := connection.execute(_PAGES, these).all():
            left = (pages := _Lists.of(rows)).without(ids)
            changed = left.sizes < pages.sizes
            firsts, lasts = np.array([(row.first_id, row.last_id) for row in rows])[changed].T
            left.only(changed).write(connection, _REPLACE_PAGES, partition_id, firsts=firsts, lasts=lasts)
            connection.execute(_FORGET_PAGES, these)


def recount(connection: sa.Connection, partition_id: int, changes: dict[int, int]) -> None:
    nothing = _Lists.empty(np.array(list(changes)))
    nothing.write(connection, _APPEND_RECENT, partition_id, changes=np.array(list(changes.values())))
    connection.execute(_FORGET_TERMS, _these([partition_id], nothing.terms))


def frequencies(connection: sa.Connection, partition_ids: Sequence[int], terms: Sequence[int]) -> dict[int, int]:
    """How many entries hold each term, unless none does."""
    return {row.term: row.entries for row in connection.execute(_FREQUENCIES, _these(partition_ids, terms))}


def having(connection: sa.Connection, partition_ids: Sequence[int], terms: Ints) -> tuple[Ints, np.ndarray]:
    """The ids of the entries that hold any of the terms, in order, and whether each is Chinese."""
    found = np.sort(_read(connection, partition_ids, terms).postings)
    found = found[_run_starts(found)]
    return found >> _ID_SHIFT, found & _CHINESE_BIT > 0


def best(
    connection: sa.Connection, partition_ids: Sequence[int], statistics: Statistics, among: Ints | None, limit: int
) -> Ints:
    """The ids of the `limit` entries of each language with about the highest BM25. The newest wins a tie."""
    lists, order = _read(connection, partition_ids, statistics.terms), np.argsort(statistics.terms)
    rarity = np.ceil(statistics.rarity * _BYTE / statistics.rarity.max()).clip(1, _BYTE).astype(np.int64)
    factors = np.repeat(rarity[order[statistics.terms.searchsorted(lists.terms, sorter=order)]], lists.sizes)
    scored = lists.postings + (lists.postings & _BYTE) * (factors - 1)
    scored = np.sort(scored if among is None else scored[np.isin(lists.ids, among)])
    entries = scored[starts := _run_starts(scored)]
    scores = np.add.reduceat(scored & (_CHINESE_BIT - 1), starts) * len(starts) + np.arange(len(starts))
    languages = (np.flatnonzero(entries & _CHINESE_BIT == bit) for bit in (0, _CHINESE_BIT))
    places = [own[np.argpartition(scores[own], -limit)[-limit:]] if len(own) > limit else own for own in languages]
    found: Ints = entries[np.concatenate(places)] >> _ID_SHIFT
    return found


def _read(connection: sa.Connection, partition_ids: Sequence[int], terms: Ints) -> _Lists:
    return _Lists.of(connection.execute(_READ, _these(partition_ids, terms)).all())


def _these(partition_ids: Sequence[int], terms: Sequence[int] | Ints) -> dict[str, Any]:
    return {"partitions": array_literal(partition_ids), "terms": array_literal(terms)}


def _run_starts(ordered: Ints) -> Ints:
    """Where each entry's postings begin."""
    return np.flatnonzero(np.diff(ordered >> _ID_SHIFT, prepend=-1))
