"""One module a format, each with `read(data: bytes) -> list[Block]` and an entry in `formats.py`.

A reader refuses a file with "cause; fix", and `parse` adds the file's name.
"""
