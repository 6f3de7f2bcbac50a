"""Other word processors' and slide programs' files are rewritten as .docx and .pptx, and read as those are.

Fields, list labels, revisions, tables and reading order then have one set of rules. What is written here is only for
Mishu's own readers: it has no namespaces and no layout.
"""
