"""What one person may see of one run's contents at this moment."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import JsonValue

from mishu.core import WITHDRAWN, Pause, Principal
from mishu.runtime.values import Event, RunState

_FOR_THE_OWNER = "Only the run's owner can read this."


@dataclass(frozen=True)
class Disclosure:
    """Anything in a log may repeat what came before it, so one `withdrawn` grant closes nearly all of a run."""

    run: RunState
    viewer: Principal
    withdrawn: set[str]
    moderate: Callable[[JsonValue], JsonValue]

    @property
    def is_owner(self) -> bool:
        return self.run.principal.user_id == self.viewer.user_id

    def content(self, content: JsonValue) -> JsonValue:
        """A reply that names what it rests on is judged by that alone."""
        if content is None or not self.is_owner:
            return None
        rests_on = content.get("rests_on") if isinstance(content, dict) else None
        if self.withdrawn and not (isinstance(rests_on, list) and self.withdrawn.isdisjoint(rests_on)):
            return WITHDRAWN
        return self.moderate(content)

    def event(self, event: Event) -> Event:
        if event.kind == "fault":
            content = event.content if self.viewer.is_admin else None
        elif self.is_owner and (_is_bare_status(event) or (event.kind == "started" and self.run.session_id)):
            content = event.content
        else:
            content = self.content(event.content)
        return event.model_copy(update={"content": content})

    def state(self) -> RunState:
        run, error = self.run, self.run.error
        if error:
            message = self.content(error.message) if self.is_owner else _FOR_THE_OWNER
            error = error.model_copy(update={"message": message})
        # A cancelled run's output only names the effects that were left standing.
        output = run.output if self.is_owner and run.status == "cancelled" else self.content(run.output)
        return run.model_copy(update={"output": output, "error": error, "pauses": list(map(self._pause, run.pauses))})

    def _pause(self, pause: Pause) -> Pause:
        """A question is never moderated, since an answer holds for exactly what was shown."""
        question = pause.question
        if not self.is_owner:
            question = question if pause.role in self.viewer.roles else None
        elif self.withdrawn:
            asked = question if isinstance(question, dict) else {}
            call = {name: value for name, value in asked.items() if name in ("tool", "key")}
            question = {**call, "arguments": WITHDRAWN} if call else {"message": WITHDRAWN}
        return pause.model_copy(update={"question": question})


def _is_bare_status(event: Event) -> bool:
    """One that tells of a step may name a document."""
    return event.kind == "status" and isinstance(event.content, dict) and "step" not in event.content
