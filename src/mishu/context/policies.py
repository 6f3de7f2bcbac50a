"""What a prompt spends its room on. The rules and the request come before all of these."""

from typing import Literal

Section = Literal["task_state", "profile", "memory", "document", "summary", "history"]
Phase = Literal["chat", "lookup", "recall", "act"]

# Sections by priority, each with its cap as a share of the room. What is left over goes out again in the same order.
POLICIES: dict[Phase, dict[Section, float]] = {
    "chat": {"task_state": 0.2, "profile": 0.1, "history": 0.5, "memory": 0.25, "summary": 0.15, "document": 0.3},
    "lookup": {"task_state": 0.1, "document": 0.6, "memory": 0.15, "history": 0.2, "profile": 0.05, "summary": 0.05},
    "recall": {"task_state": 0.1, "memory": 0.45, "profile": 0.1, "document": 0.3, "history": 0.2, "summary": 0.1},
    "act": {"task_state": 0.4, "profile": 0.6},
}

# These change seldom, so they follow the rules in the part of the prompt that providers can cache.
STABLE: tuple[Section, ...] = ("profile", "summary")
