"""A result in words and rows, for the terminal and the report alike."""

from collections import Counter
from dataclasses import dataclass

from mishu.evals.baseline import Comparison
from mishu.evals.results import GRADES, EvalConditions, EvalResult, TurnResult
from mishu.i18n import Translations
from mishu.text import Language


@dataclass(frozen=True)
class EvalSummary:
    result: EvalResult
    comparison: Comparison | None
    translations: Translations
    language: Language

    def say(self, key: str, /, **values: object) -> str:
        return self.translations.say(f"eval_{key}", self.language, **values)

    def share(self, value: float | None) -> str:
        return self.say("unmeasured") if value is None else f"{value:.1%}"

    def setting(self) -> list[str]:
        sets = []
        for one in self.result.sets:
            values = {"name": one.name, "by": self.say(f"by_{one.written_by or 'unknown'}")}
            if one.cases:
                sets.append(self.say("set", cases=one.cases, **values))
            if one.conversations:
                key = "conversation_set" if self.result.conversations else "conversations_skipped"
                sets.append(self.say(key, count=one.conversations, **values))
        return [*sets, self._conditions(self.result.conditions)]

    def metrics(self) -> list[list[str]]:
        """The first row names the columns."""
        rows = [[self.say(key) for key in ("metric", "value", "cases", "judged")]]
        rows[0] += [self.say("baseline")] if self.comparison else []
        for metric, mean in self.result.metrics.items():
            rows.append([self.say(metric), self.share(mean.value), str(mean.cases), str(mean.judged)])
            if self.comparison:
                change = self.comparison.changes[metric]
                parts = [
                    "" if change.before is None else f"{self.share(change.before)} → {self.share(change.after)}",
                    self.say("lost", count=change.lost) if change.lost else "",
                    self.say("regressed") if change.regressed else "",
                ]
                rows[-1].append("  ".join(filter(None, parts)) or self.share(None))
        return rows

    def diagnoses(self) -> list[tuple[str, int]]:
        counts = Counter(outcome.diagnosis for outcome in self.result.outcomes)
        return [(self.say(f"is_{name}"), count) for name, count in counts.most_common()]

    def conversations(self) -> list[str]:
        if not (held := self.result.conversations):
            return []
        grades, turns = Counter(one.grade for one in held), [turn for one in held for turn in one.turns]
        return [
            self.say(
                "grades",
                share=self.share(grades["good"] / len(held)),
                judged=sum(bool(one.judged) for one in held),
                **{grade: grades[grade] for grade in GRADES},
            ),
            self.say(
                "model_calls",
                mean=f"{sum(turn.model_calls for turn in turns) / len(turns):.2f}",
                turns=len(turns),
                background=sum(one.background_calls for one in held),
            ),
        ]

    def faults(self, turn: TurnResult) -> list[str]:
        return [self.say(f"fault_{fault.check}", detail=fault.detail) for fault in turn.faults]

    def shortfalls(self) -> list[str]:
        lines = []
        for one in self.result.conversations:
            if one.grade != "good":
                lines.append(f"{self.say(f'is_{one.grade}')}: {one.place}")
                lines += [f"  {n}. {fault}" for n, turn in enumerate(one.turns, 1) for fault in self.faults(turn)]
                lines += [f"  {one.remark}"] if one.remark else []
        return lines

    def live(self) -> list[str]:
        live = self.result.live
        return [
            self.say(key, value=self.share(one.value), count=one.count, of=one.of, days=live.days)
            for key, one in (("follow_up", live.follow_up), ("satisfaction", live.satisfaction))
        ]

    def verdict(self) -> list[str]:
        if not (seen := self.comparison):
            return [self.say("no_baseline")]
        lines = [self.say("compared", shared=seen.shared, added=seen.added, absent=seen.absent)]
        if seen.conditions != self.result.conditions:
            lines.append(self.say("other_conditions", conditions=self._conditions(seen.conditions)))
        lines += [self.say("worse", place=place) for place in seen.worse if place not in seen.broken]
        lines += [self.say("broken", place=place) for place in seen.broken]
        key = "failed" if seen.regressed else "passed" if seen.shared else "incomparable"
        return [*lines, self.say(key, tolerance=f"{100 * seen.tolerance:g}")]

    def _conditions(self, conditions: EvalConditions) -> str:
        return self.say("conditions", **{name: value or self.say("none") for name, value in conditions})


def text_summary(
    result: EvalResult, comparison: Comparison | None, translations: Translations, language: Language
) -> str:
    from rich.cells import cell_len

    summary = EvalSummary(result, comparison, translations, language)
    rows = summary.metrics()
    widths = [max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True)]
    table = [
        "".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    diagnoses = [f"{count:5}  {name}" for name, count in summary.diagnoses()]
    cases = (table, diagnoses, summary.live(), summary.verdict()) if result.outcomes else ()
    parts = (summary.setting(), summary.shortfalls(), summary.conversations(), *cases)
    return "\n\n".join("\n".join(lines) for lines in parts if lines)
