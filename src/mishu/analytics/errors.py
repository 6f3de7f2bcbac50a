"""Why a query gives no rows."""

from mishu.core import Forbidden, InvalidInput


class QueryRefused(InvalidInput):
    """The guard or the database would not run it. Another query may do."""

    type = "query_refused"


class ColumnUnreadable(QueryRefused):
    """There is no such column, or it is closed to the asker. The message names it."""


class TableForbidden(Forbidden):
    """The message names the table."""


class Unanswerable(InvalidInput):
    """The dictionary cannot express what was asked. `key` names the sentence that tells the asker so."""

    def __init__(self, key: str, **values: object) -> None:
        super().__init__(key)
        self.key = key
        self.values = values
