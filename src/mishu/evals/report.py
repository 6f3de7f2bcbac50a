"""The result as one HTML page that loads nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from mishu.core import Reply
from mishu.evals.baseline import Comparison
from mishu.evals.matching import reply_tables
from mishu.evals.results import METRICS, CaseResult, ConversationResult, EvalResult, means
from mishu.evals.summary import EvalSummary
from mishu.i18n import Translations
from mishu.text import Language, language_of

_LABELS, _LENGTH, _FIGURES, _ROW = 250, 330, 120, 26


@dataclass(frozen=True)
class Bar:
    """`length` and `mark` run from 0 to 1. What was not measured has no length, and gets no bar."""

    label: str
    length: float | None
    figure: str
    mark: float | None = None


def bars(title: str, rows: Sequence[Bar]) -> str:
    parts = []
    for n, bar in enumerate(rows):
        top = n * _ROW
        parts.append(f'<text x="{_LABELS - 8}" y="{top + 17}" text-anchor="end">{escape(bar.label)}</text>')
        if bar.length is not None:
            for kind, width in (("track", _LENGTH), ("bar", bar.length * _LENGTH)):
                parts.append(f'<rect class="{kind}" x="{_LABELS}" y="{top + 5}" width="{width:.1f}" height="16"/>')
        if bar.mark is not None:
            parts.append(f'<rect x="{_LABELS + bar.mark * _LENGTH - 1:.1f}" y="{top + 2}" width="2" height="22"/>')
        parts.append(f'<text x="{_LABELS + _LENGTH + 8}" y="{top + 17}">{escape(bar.figure)}</text>')
    box = f"0 0 {_LABELS + _LENGTH + _FIGURES} {len(rows) * _ROW}"
    return f'<svg role="img" aria-label="{escape(title)}" viewBox="{box}">{"".join(parts)}</svg>'


_HEAD = """<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
svg { display: block; max-width: 44rem; margin: 1rem 0; font-size: 13px; fill: #1c2430 }
.track { fill: #e8ecf1 } .bar { fill: #4a86c5 }
table { border-collapse: collapse; margin: .5rem 0 }
th, td { border-bottom: 1px solid #d8dee6; padding: .25rem .7rem; text-align: left; vertical-align: top }
td { white-space: pre-wrap }
details { border-left: 4px solid #c8553d; margin: .3rem 0; padding: .1rem .7rem }
.correct, .good { border-color: #4c9a6a } .unchecked { border-color: #9aa5b1 }
summary { cursor: pointer }
</style>"""


def html_report(
    result: EvalResult, comparison: Comparison | None, translations: Translations, language: Language
) -> str:
    summary = EvalSummary(result, comparison, translations, language)
    say, total = summary.say, len(result.outcomes)
    marks = {metric: change.before for metric, change in comparison.changes.items()} if comparison else {}
    overall = [
        Bar(say(name), one.value, summary.share(one.value), marks.get(name)) for name, one in result.metrics.items()
    ]
    diagnoses = [Bar(name, count / total, str(count)) for name, count in summary.diagnoses()]
    cases = [
        _tag("h2", say("baseline")) + _lines(summary.verdict()),
        _tag("h2", say("metrics"))
        + _lines([say("legend")])
        + bars(say("metrics"), overall)
        + _table(summary.metrics()),
        _tag("h2", say("groups")) + _groups(summary),
        _tag("h2", say("diagnoses")) + bars(say("diagnoses"), diagnoses),
        _tag("h2", say("live")) + _lines(summary.live()),
        _tag("h2", say("cases")),
        *(_case(summary, one) for one in sorted(result.outcomes, key=lambda one: one.diagnosis == "correct")),
    ]
    conversations = [
        _tag("h2", say("conversations")) + _lines(summary.conversations()),
        *(_conversation(summary, one) for one in sorted(result.conversations, key=lambda one: one.grade == "good")),
    ]
    body = [
        _tag("h1", say("title")),
        _lines([f"{result.at:%Y-%m-%d %H:%M} UTC", *summary.setting(), *(one.about for one in result.sets)]),
        *(cases if result.outcomes else ()),
        *(conversations if result.conversations else ()),
    ]
    page = [f'<!doctype html><html lang="{language}"><head>{_HEAD}{_tag("title", say("title"))}</head><body>', *body]
    return "\n".join([*page, "</body></html>\n"])


def _groups(summary: EvalSummary) -> str:
    say, groups = summary.say, dict[str, list[CaseResult]]()
    for one in summary.result.outcomes:
        kind = one.case.kind.replace("-", "_") if one.case.answerable else "unanswerable"
        groups.setdefault(say(f"kind_{kind}"), []).append(one)
    for one in summary.result.outcomes:
        groups.setdefault(say(f"in_{language_of(one.case.question)}"), []).append(one)
    found = {f"{name} ({len(own)})": means(own) for name, own in groups.items()}
    plot = [Bar(name, own["accuracy"].value, summary.share(own["accuracy"].value)) for name, own in found.items()]
    rows = [[name, *(summary.share(own[metric].value) for metric in METRICS)] for name, own in found.items()]
    return _tag("h3", say("accuracy")) + bars(say("accuracy"), plot) + _table([["", *map(say, METRICS)], *rows])


def _case(summary: EvalSummary, outcome: CaseResult) -> str:
    say, case, exchange, reply = summary.say, outcome.case, outcome.exchange, outcome.exchange.reply
    scores = [
        f"{say(metric)} {summary.share(score.value)}" + (f" ({say('judged')})" if score.by == "judge" else "")
        for metric, score in outcome.scores.items()
    ]
    fields = {
        "asker": " ".join(filter(None, [case.user, *(case.roles or ())])),
        "earlier": "\n".join([*case.told, *case.before]),
        "reference": case.answer,
        "sources": "\n".join(case.sources),
        "reply": reply and reply.answer,
        "route": reply and ", ".join(f"{route.handler} ({route.by})" for route in reply.routes),
        "notices": reply and ", ".join(notice.type for notice in reply.notices),
        "missing": "\n".join(outcome.missing),
        "remark": outcome.remark,
        "metrics": " · ".join(scores),
    }
    parts = [_table([[say("case"), outcome.place], *([say(key), text] for key, text in fields.items() if text)])]
    parts += _results(reply)
    passages = [
        [f"{one.document or say('kind_memory')}\n{one.section or ''}", f"{one.confidence:.2f}", one.text]
        for one in (*exchange.passages, *exchange.memories)
    ]
    parts += [_table([[say("passages"), say("match"), ""], *passages])] if passages else []
    title = f"{_tag('b', say(f'is_{outcome.diagnosis}'))} {escape(case.question)}"
    return f'<details class="{outcome.diagnosis}"><summary>{title}</summary>{"".join(parts)}</details>'


def _conversation(summary: EvalSummary, outcome: ConversationResult) -> str:
    say, parts = summary.say, [_lines([f"{summary.say('asker')} {outcome.user}", *outcome.told, outcome.remark])]
    for n, one in enumerate(outcome.turns, 1):
        fields = {
            "reference": "\n".join([one.turn.answer or "", *map(str, one.expected)]).strip(),
            "reply": one.reply and one.reply.answer,
            "steps": one.reply and "\n".join(step.text for step in one.reply.steps),
            "remark": "\n".join(summary.faults(one)),
        }
        parts.append(_table([[str(n), one.turn.say], *([say(key), text] for key, text in fields.items() if text)]))
        parts += _results(one.reply)
    title = f"{_tag('b', say(f'is_{outcome.grade}'))} {escape(outcome.place)}"
    return f'<details class="{outcome.grade}"><summary>{title}</summary>{"".join(parts)}</details>'


def _results(reply: Reply | None) -> list[str]:
    tables = reply_tables(reply) if reply else []
    return [_table([table.columns, *([str(cell) for cell in row] for row in table.rows)]) for table in tables]


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _lines(lines: Iterable[str]) -> str:
    return "".join(_tag("p", line) for line in lines if line)


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = ("".join(_tag("td" if n else "th", cell) for cell in row) for n, row in enumerate(rows))
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
