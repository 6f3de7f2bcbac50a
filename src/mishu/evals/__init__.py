"""Running test sets against a workspace, scoring the replies, and comparing them with a baseline."""

from mishu.evals.baseline import Baseline, Comparison, build_baseline, compare, read_baseline
from mishu.evals.cases import EvalCase, EvalSet
from mishu.evals.drafting import Drafter, readable_passages
from mishu.evals.files import read_sets, write_file
from mishu.evals.report import html_report
from mishu.evals.results import EvalResult
from mishu.evals.runner import evaluate
from mishu.evals.summary import text_summary

__all__ = [
    "Baseline",
    "Comparison",
    "Drafter",
    "EvalCase",
    "EvalResult",
    "EvalSet",
    "build_baseline",
    "compare",
    "evaluate",
    "html_report",
    "read_baseline",
    "read_sets",
    "readable_passages",
    "text_summary",
    "write_file",
]
