"""Tables, migrations and files. Every difference between SQLite and PostgreSQL lives here."""

from mishu.store import tables
from mishu.store.database import Database
from mishu.store.files import Files
from mishu.store.opening import open_database
from mishu.store.statements import batches, contains, insert_new, lock

__all__ = ["Database", "Files", "batches", "contains", "insert_new", "lock", "open_database", "tables"]
