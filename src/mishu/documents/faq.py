"""Finds curated answers: in a table with question and answer columns, and in text marked Q: and A:."""

import re
from collections.abc import Iterator
from itertools import groupby

from mishu.core import storable
from mishu.documents.blocks import Block, paragraph
from mishu.documents.revisions import is_comment
from mishu.documents.tables import Grid

_COLUMNS = {
    "question": r"q|(?:standard|main|faq)?questions?|(?:标准|常见|主|標準|常見)?(?:问题?|問題?)|提问|标准问法",
    "answer": r"a|(?:standard|faq)?answers?|reply|(?:标准|標準|参考)?(?:答案?|回答|答复|回复|回覆|解答)(?:内容)?",
    "similar": r"(?:similar|alternat(?:iv)?e|other)(?:questions?|phrasings?)|similars?|variants?|paraphrases?|aliases"
    r"|(?:相似|类似|扩展|其他|同义)(?:问题?|问法|問題?|問法)",
    "category": r"category|topic|(?:问题)?(?:分类|类别|分類|類別)",
    "number": r"|id|no|序号|编号|序號|編號",
    "option": r"b|(?:options?|choices?|选项|選項)[a-e]?|[a-e]选项",
}
_DECORATION = re.compile(r"[(（][^()（）]*[)）]|[\W_\d]")
_BETWEEN_QUESTIONS = re.compile(r"[\n|｜;；]|##|(?<=？)(?=\w)")

_MARK = r"[ \t]*(?:\*\*)?(?:{})[ \t]?\d{{0,3}}(?:\*\*)?[ \t]?[:：](?:\*\*)?"
_QUESTION = re.compile(
    r"^(?:\d{1,3}[.、] ?|- )?" + _MARK.format("Q|Question|问题?|問題?"), re.MULTILINE | re.IGNORECASE
)
_SIMILAR = re.compile("^" + _MARK.format("Similar(?: questions?)?|相似[问問][题題法]?"), re.MULTILINE | re.IGNORECASE)
_ANSWER = re.compile(r"(?:^|(?<=[?？]))" + _MARK.format("A|Answer|答案?|回答"), re.MULTILINE | re.IGNORECASE)
_OPTION = re.compile(r"^B[:：]", re.MULTILINE)
_LAST_ANSWER_END = re.compile(r"(?<![:：\s])\s*?\n\s*\n(?!\s|[-*•(（]|\d{1,2}[.、)）])")
_MAX_QUESTIONS = 200
_MAX_QUESTION_LENGTH = 500
_MAX_ANSWER_LENGTH = 4000


def answers_in_grid(grid: Grid) -> list[Block]:
    """Nothing unless the first row names a question and an answer column. A multiple-choice test is no such list."""
    roles = [_role(name) for name in grid[0]]
    if "question" not in roles or roles.count("answer") != 1 or "option" in roles:
        return []
    blocks: list[Block] = []
    category = ""
    for row in grid[1:]:
        cells = list(zip(roles, grid[0], map(storable, row), strict=True))
        answer = storable(row[roles.index("answer")]).replace("\r\n", "\n").strip()
        questions = [" ".join(text.split()) for role, _, text in cells if role == "question"]
        questions += [part for role, _, text in cells if role == "similar" for part in _BETWEEN_QUESTIONS.split(text)]
        asked = _distinct(questions)
        if (named := next((text for role, _, text in cells if role == "category"), "")) and named != category:
            category = named
            blocks.append(paragraph(category, 6))
        above = blocks[-1] if blocks and 0 < len(blocks[-1].questions) < _MAX_QUESTIONS else None
        if above and ((answer == above.text and questions[0] in above.questions) or not (answer or questions[0])):
            blocks[-1] = above.model_copy(update={"questions": _distinct(above.questions + asked)})
        elif answer and asked:
            blocks.append(Block(type="text", text=answer, questions=asked))
        else:
            blocks.append(paragraph(answer or "\n".join(asked)))
        if others := [f"{name}: {text}" for role, name, text in cells if not role and text]:
            blocks.append(paragraph("; ".join([*asked[:1], *others])))
    return blocks


def with_answers(blocks: list[Block]) -> list[Block]:
    """The blocks, with each marked question and its answer as one."""
    found: list[Block] = []
    for is_text, group in groupby(blocks, _may_be_in_answer):
        run = list(group)
        texts = (block.text for block in run if not _is_aside(block))
        read = [block for block in _in_text("\n\n".join(texts)) if block.text] if is_text else []
        found += [*read, *filter(_is_aside, run)] if any(block.questions for block in read) else run
    return found


def _may_be_in_answer(block: Block) -> bool:
    return block.type == "text" or not block.text or bool(_QUESTION.match(block.text))


def _is_aside(block: Block) -> bool:
    """A comment, or a picture that is still to be read, neither ends an answer nor belongs to it."""
    return not block.text or is_comment(block)


def _in_text(text: str) -> Iterator[Block]:
    marks = list(_QUESTION.finditer(text))
    done, first = 0, None
    for index, mark in enumerate(marks):
        is_last = index == len(marks) - 1
        end = len(text) if is_last else marks[index + 1].start()
        first = first or mark
        if not (reply := _ANSWER.search(text, mark.end(), min(end, mark.end() + _MAX_QUESTION_LENGTH))):
            # Questions in a row share the answer that follows.
            first = first if "\n" not in text[mark.end() : end].strip() else None
            continue
        start, first = first.start(), None
        body = text[reply.end() : min(end, reply.end() + _MAX_ANSWER_LENGTH + 2)].lstrip()
        body_start = text.index(body, reply.end())
        # Nothing marks where the last answer stops and the document goes on.
        if is_last and (stop := _LAST_ANSWER_END.search(body)):
            body = body[: stop.start()]
        if len(body) > _MAX_ANSWER_LENGTH or _OPTION.search(body):
            continue
        answer, *after = _SIMILAR.split(body)
        asked, *before = _SIMILAR.split(text[start : reply.start()])
        similar = [part for listed in before + after for part in _BETWEEN_QUESTIONS.split(listed)]
        questions = _distinct([" ".join(question.split()) for question in _QUESTION.split(asked)] + similar)
        if questions and answer.strip():
            yield paragraph(text[done:start].strip())
            yield Block(type="text", text=answer.strip(), questions=questions)
            done = body_start + len(body)
    yield paragraph(text[done:].strip())


def _role(name: str) -> str | None:
    bare = _DECORATION.sub("", name).lower() if len(name) < 100 else name
    return next((role for role, names in _COLUMNS.items() if re.fullmatch(names, bare)), None)


def _distinct(questions: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (question.strip().strip("*").strip() for question in questions))))
