"""One module a format, each with `read(data: bytes)` and an entry in `formats.py`.

A reader gives blocks, and an `ArchivedFile` for each file inside the one that it reads, which `parse` reads in turn.
It refuses a file with "cause; fix", and `parse` adds the file's name.
"""
