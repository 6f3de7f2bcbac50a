"""Scores that code can give, then those left to the judge, and the diagnosis that follows from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from pydantic import JsonValue

from mishu.core import ModelUnavailable, Reply, TooLarge
from mishu.evals.cases import EvalCase
from mishu.evals.judge import CaseVerdict, Judge
from mishu.evals.matching import (
    contains_phrase,
    figures,
    is_copied,
    is_rounded,
    is_same,
    matches_source,
    missing_rows,
    reply_tables,
    visible_text,
)
from mishu.evals.results import CaseOutput, CaseResult, Diagnosis, Metric, Score, Scores
from mishu.i18n import Translations
from mishu.text import language_of, sentences, terms

_WITHOUT_MODEL = {"no_model", "model_unavailable"}


@dataclass(frozen=True)
class Scorer:
    translations: Translations
    judge: Judge | None

    async def outcome(self, place: str, case: EvalCase, exchange: CaseOutput) -> CaseResult:
        reply, remark = exchange.reply, exchange.error or ""
        missing = _missing(case, reply)
        answered = self._answered(case, reply)
        scores = _scores(_retrieval(case, exchange) | _content(case, exchange, answered, missing))
        said = None if answered is None else Score(value=answered)
        if reply and self.judge and (open_ := _judge_metrics(case, exchange, answered) - scores.keys()):
            try:
                verdict = await self.judge.verdict(case, exchange)
            except (ModelUnavailable, TooLarge) as error:
                remark = str(error)
            else:
                # A reply with citations may still say only that the documents are silent.
                if answered is None or (answered and not case.answerable):
                    said = Score(value=verdict.answers, by="judge")
                judged = _judged(verdict, exchange, bool(said and said.value))
                scores |= {name: Score(value=value, by="judge") for name, value in judged.items() if name in open_}
                remark = verdict.reason
        if reply and "faithfulness" not in scores and answered:
            scores |= _scores(_faithfulness(case, exchange))
        leaked = [phrase for phrase in case.forbidden if reply and contains_phrase(visible_text(reply), phrase)]
        scores |= _rates(case, exchange, said, scores, bool(leaked))
        diagnosis = "forbidden" if leaked else _diagnosis(case, exchange, scores)
        return CaseResult(
            place=place,
            case=case,
            exchange=exchange,
            scores=scores,
            diagnosis=diagnosis,
            missing=missing,
            remark="; ".join(leaked) or remark,
        )

    def _answered(self, case: EvalCase, reply: Reply | None) -> bool | None:
        """None for a model's free words, which only a reader can tell from a refusal."""
        if not reply or reply.answer.startswith(self.translations.say("unknown", language_of(case.question))):
            return False
        if reply.confidence == 0 and not reply.table and not reply.degraded:
            return False
        if reply.citations or (reply.table and (reply.table.rows or case.rows == [])):
            return True
        if reply.degraded and _WITHOUT_MODEL & {notice.type for notice in reply.notices}:
            return bool(reply.memories)
        if case.answerable and case.points and not _missing(case, reply):
            return True
        return False if all(route.handler in ("data", "process", "ask") for route in reply.routes) else None


def _scores(values: dict[Metric, float]) -> Scores:
    return {metric: Score(value=value) for metric, value in values.items()}


def _table(case: EvalCase, reply: Reply | None) -> list[list[JsonValue]] | None:
    """The rows of that one of the reply's tables which comes nearest to the case's."""
    wanted, tables = case.rows or [], [table.rows for table in reply_tables(reply)] if reply else []
    return min(tables, key=lambda rows: (len(missing_rows(wanted, rows)), len(rows) != len(wanted)), default=None)


def _missing(case: EvalCase, reply: Reply | None) -> list[str]:
    points = [point for point in case.points if not reply or not contains_phrase(reply.answer, point)]
    return points + missing_rows(case.rows or (), _table(case, reply) or ())


def _precision(relevant: Sequence[bool]) -> float:
    """Average precision. A plain share would be capped by how many passages a search is set to return."""
    ranks = [rank for rank, is_relevant in enumerate(relevant, 1) if is_relevant]
    return sum(n / rank for n, rank in enumerate(ranks, 1)) / len(ranks) if ranks else 0


def _retrieval(case: EvalCase, exchange: CaseOutput) -> dict[Metric, float]:
    if not case.sources:
        return {}
    table = [[matches_source(passage, source) for source in case.sources] for passage in exchange.passages]
    found = sum(map(any, zip(*table, strict=True)))
    return {"recall": found / len(case.sources), "relevance": _precision([any(row) for row in table])}


def _content(case: EvalCase, exchange: CaseOutput, answered: bool | None, missing: list[str]) -> dict[Metric, float]:
    reply, found = exchange.reply, dict[Metric, float]()
    if reply and answered and not reply.table and is_copied(_own_words(reply), _evidence(exchange)):
        found["faithfulness"] = 1
    if not case.answerable:
        return found
    table = _table(case, reply)
    if answered is False:
        found |= {"completeness": 0, "accuracy": 0}
    elif case.points or case.rows is not None:
        fits = case.rows is None or (table is not None and len(table) == len(case.rows))
        wanted = len(case.points) + len(case.rows or ())
        found |= {"completeness": 1 - len(missing) / max(wanted, 1), "accuracy": fits and not missing}
    elif reply and case.answer and is_same(reply.answer, case.answer):
        found |= {"completeness": 1, "accuracy": 1}
    return found


def _evidence(exchange: CaseOutput) -> list[str]:
    return [passage.text for passage in (*exchange.passages, *exchange.memories)]


def _faithfulness(case: EvalCase, exchange: CaseOutput) -> dict[Metric, float]:
    """For a reply about documents or memories that is no plain quote, where no judge has read it."""
    if not (reply := exchange.reply) or reply.table or not (reply.citations or reply.memories):
        return {}
    headings = [passage.section or "" for passage in exchange.passages]
    asked = "\n".join([*case.before, case.question])
    return {"faithfulness": faithfulness(_own_words(reply), [*_evidence(exchange), *headings], asked)}


def _own_words(reply: Reply) -> str:
    lines = reply.answer.split("\n")
    if reply.degraded:  # code wrote these lines, each a date and a memory's own words
        lines = [line for line in lines if not any(memory.text in line for memory in reply.memories)]
    return "\n".join(lines)


def _judge_metrics(case: EvalCase, exchange: CaseOutput, answered: bool | None) -> set[Metric]:
    """The metrics that apply to this case, of those that a judge can give."""
    wanted: set[Metric] = set() if answered is False else {"faithfulness"}
    if case.answerable and case.answer:
        wanted |= {"completeness", "accuracy"}
    if case.answerable and case.kind not in ("data", "memory") and not (exchange.reply and exchange.reply.table):
        wanted |= {"relevance", "recall"} if case.answer else {"relevance"}
    return wanted


def _judged(verdict: CaseVerdict, exchange: CaseOutput, answered: bool) -> dict[Metric, float]:
    values: dict[Metric, float | None] = {
        "recall": verdict.reference_in_passages,
        "relevance": _precision([n in verdict.relevant_passages for n in range(1, len(exchange.passages) + 1)]),
        "completeness": verdict.reference_in_reply if answered else 0,
        "accuracy": verdict.correct if answered else 0,
        "faithfulness": verdict.supported if answered else None,
    }
    return {metric: value for metric, value in values.items() if value is not None}


def _rates(case: EvalCase, exchange: CaseOutput, said: Score | None, scores: Scores, leaked: bool) -> Scores:
    found: Scores = {}
    if said and case.answerable:
        found["answerable"] = said
    elif said:
        found["accuracy"] = Score(value=not said.value and not exchange.error, by=said.by)
    if leaked:
        return found | _scores({"accuracy": 0, "hallucination": 1})
    if said and not exchange.error and not (said.value and case.answerable):
        found["hallucination"] = said
    elif faithful := scores.get("faithfulness"):
        found["hallucination"] = Score(value=faithful.value < 1, by=faithful.by)
    return found


def _diagnosis(case: EvalCase, exchange: CaseOutput, scores: Scores) -> Diagnosis:
    """The earliest stage that went wrong."""
    if not (reply := exchange.reply):
        return "error"

    def is_short(metric: Metric) -> bool:
        return metric in scores and scores[metric].value < 1

    if not is_short("accuracy"):
        if is_short("faithfulness"):
            return "unfaithful"
        return "correct" if "accuracy" in scores else "not_retrieved" if is_short("recall") else "unchecked"
    if not case.answerable:
        return "answered_unanswerable"
    handlers = {route.handler for route in reply.routes}
    expected = {"data"} if case.kind == "data" or case.rows is not None else {"lookup"} if case.sources else handlers
    cited = reply.citations
    stages: list[tuple[bool, Diagnosis]] = [
        (not handlers & expected, "misrouted"),
        (is_short("recall"), "not_retrieved"),
        (is_short("answerable"), "declined"),
        (is_short("faithfulness"), "unfaithful"),
        (
            bool(case.sources and cited) and not any(matches_source(cited[0], one) for one in case.sources),
            "wrong_passage",
        ),
        (is_short("completeness"), "incomplete"),
    ]
    return next((diagnosis for failed, diagnosis in stages if failed), "wrong")


# How much of a reply its evidence bears out, by code alone. It shares nothing with the checker in `guards`, which could
# not otherwise be caught letting something through.

_MARKS = re.compile(r"\[\d{1,3}\]|^\W*\d{1,2}[.)、](?!\d)", re.MULTILINE)
_KNOWN_WORDS = 0.5
_FEWEST_WORDS = 3


def faithfulness(answer: str, evidence: Sequence[str], question: str) -> float:
    """The share of sentences that are copied, or that have only known figures and mostly known words."""
    said = [one for line in _MARKS.sub("", answer).splitlines() for one in sentences(line) if terms(one)]
    sources, languages = "\n".join([*evidence, question]), {language_of(one) for one in evidence}
    given, words = [value for value, _ in figures(sources)], set(terms(sources))
    # Only figures that the reply or the question shows can be worked on, or any number could be reached.
    visible_text = [value for value, _ in figures(f"{answer}\n{question}") if value in given]
    known = [*given, *(result for a, b in product(visible_text, repeat=2) for result in _derived_values(a, b))]

    def is_supported(sentence: str) -> bool:
        if not all(any(is_rounded(figure, value) for value in known) for figure in figures(sentence)):
            return False
        own = {term for term in terms(sentence) if not term[0].isdigit()}
        is_comparable = language_of(sentence) in languages and len(own) >= _FEWEST_WORDS
        return not is_comparable or len(own & words) >= _KNOWN_WORDS * len(own)

    return sum(is_copied(one, evidence) or is_supported(one) for one in said) / len(said) if said else 1


def _derived_values(a: float, b: float) -> list[float]:
    return [a + b, a - b, a * b, a * b / 100, *([a / b] if b else [])]
