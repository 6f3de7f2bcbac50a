"""An A2A agent for one person. A task is a turn, with the form or the agent's run that it began."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NoReturn

from a2a import types
from a2a.helpers.proto_helpers import get_data_parts, get_text_parts, new_data_part
from a2a.server.request_handlers import RequestHandler
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from starlette.requests import Request
from starlette.responses import Response

from mishu.capabilities.memory import Memory
from mishu.chat import Chat, ChatRequest, decision_in
from mishu.core import Conflict, InvalidInput, MishuError, NotFound, Principal, Reply, new_id, validate_arguments
from mishu.runtime import RunService, digest
from mishu.server.protocols.forwarded import GuestNotices

_STATES = {"failed": types.TaskState.TASK_STATE_FAILED, "cancelled": types.TaskState.TASK_STATE_CANCELED}


def card(address: str) -> dict[str, Any]:
    """It is open to anyone, so it tells nothing of the workspace."""
    about = "Answers from an organisation's documents and databases, files its forms, and remembers each person."
    bearer = types.SecurityScheme(http_auth_security_scheme=types.HTTPAuthSecurityScheme(scheme="Bearer"))
    made = types.AgentCard(
        name="Mishu",
        description=about,
        version=version("mishu"),
        supported_interfaces=[types.AgentInterface(url=address, protocol_binding="JSONRPC", protocol_version="1.0")],
        capabilities=types.AgentCapabilities(streaming=False, push_notifications=False),
        security_schemes={"key": bearer},
        security_requirements=[types.SecurityRequirement(schemes={"key": types.StringList()})],
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/plain", "application/json"],
        skills=[
            types.AgentSkill(id="assistant", name="Assistant", description=about, tags=["documents", "data", "forms"])
        ],
    )
    shown: dict[str, Any] = MessageToDict(made)
    return shown


@dataclass(frozen=True)
class A2aHandler(RequestHandler):
    """One request's. `audit` is told what the audit log should name."""

    chat: Chat
    run_service: RunService
    memory: Memory
    guest_notices: GuestNotices
    me: Principal
    audit: Callable[[str], None]

    async def respond(self, request: Request) -> Response:
        try:
            return await JsonRpcDispatcher(self).handle_requests(request)
        except UnicodeError:
            raise InvalidInput("The request holds half of a surrogate pair. Send valid JSON in UTF-8.") from None

    async def on_message_send(self, params: types.SendMessageRequest, context: Any) -> types.Task:
        message, chat, me = params.message, self.chat, self.me
        texts, data = get_text_parts(message.parts), get_data_parts(message.parts)
        if len(texts) + len(data) < len(message.parts):
            raise errors.ContentTypeNotSupportedError("Send text, or a form's values as data.")
        begun = await self._first_reply(message.task_id) if message.task_id else None
        session_id = begun.session_id if begun else message.context_id or None
        # A message that is sent again is the same turn.
        said: dict[str, Any] = {"content": "\n".join(texts) or None, "form_data": data[0] if data else None}
        sent = [me.tenant, me.user_id, message.message_id or new_id("message"), message.context_id, message.task_id]
        run_id = f"run_{digest([*sent, said])[:27]}"
        try:
            if begun and not await self._exists(run_id):
                said |= await self._target_pause(begun, validate_arguments(ChatRequest, **said))
            reply = await chat.reply(
                await chat.start(me, validate_arguments(ChatRequest, session_id=session_id, **said), run_id)
            )
        except MishuError as error:
            kind = errors.InvalidParamsError if error.status < 500 else errors.InternalError
            raise kind(error.told_to(me.is_admin)) from None
        return await self._task(begun or reply, await self.guest_notices.add(me, reply))

    async def on_get_task(self, params: types.GetTaskRequest, context: Any) -> types.Task:
        begun = await self._first_reply(params.id)
        return await self._task(begun, await self._current(begun))

    async def on_cancel_task(self, params: types.CancelTaskRequest, context: Any) -> types.Task:
        begun = await self._first_reply(params.id)
        try:
            await self.run_service.cancel(self.me, begun.agent_run_id or begun.run_id)
        except Conflict as error:
            raise errors.TaskNotCancelableError(str(error)) from None
        return await self._task(begun, await self._current(begun))

    async def _target_pause(self, begun: Reply, request: ChatRequest) -> dict[str, str]:
        """What makes a message act on this task, and not on a later one of the same context."""
        turns = await self.memory.sessions.history(self.me, begun.session_id)
        shown = [turn.reply for turn in turns if turn.reply and turn.reply.pause]
        own = [reply.pause for reply in shown if reply.pause and reply.agent_run_id == begun.agent_run_id]
        if not own or not (await self._current(begun)).pause:
            raise errors.UnsupportedOperationError("The task has ended. Send the message without its `taskId`.")
        if (approved := decision_in(request)) is not None:
            return {"action": "confirm" if approved else "cancel", "pause_id": own[-1].id}
        if request.form_data:
            return {"pause_id": own[-1].id}
        if shown[-1].pause != own[-1]:
            raise errors.InvalidParamsError(
                "A later task has begun in this context. Confirm or cancel this one, or send its values as data."
            )
        return {}

    async def _exists(self, run_id: str) -> bool:
        try:
            return bool(await self.run_service.get(self.me, run_id))
        except NotFound:
            return False

    async def _first_reply(self, task_id: str) -> Reply:
        try:
            run = await self.run_service.get(self.me, task_id)
            if run.flow == "chat" and run.user_id == self.me.user_id:
                return await self.chat.reply(task_id)
        except MishuError:
            pass
        raise errors.TaskNotFoundError

    async def _current(self, begun: Reply) -> Reply:
        return await self.chat.report(begun) if begun.agent_run_id else begun

    async def _task(self, begun: Reply, latest: Reply) -> types.Task:
        """A side question is answered within a task that still waits."""
        status = (await self.run_service.wait(self.me, begun.agent_run_id or begun.run_id)).status
        for name in (f"run:{begun.run_id}", *(f"document:{one.document_id}" for one in latest.citations)):
            self.audit(name)
        parts = [types.Part(text=latest.answer), new_data_part(latest.model_dump(mode="json", exclude_defaults=True))]
        task = types.Task(id=begun.run_id, context_id=begun.session_id)
        if status == "done":
            task.status.state = types.TaskState.TASK_STATE_COMPLETED
            task.artifacts.append(types.Artifact(artifact_id="reply", parts=parts))
        else:
            waiting = "TASK_STATE_AUTH_REQUIRED" if self.me.is_guest else "TASK_STATE_INPUT_REQUIRED"
            task.status.state = _STATES.get(status, getattr(types.TaskState, waiting))
            task.status.message.CopyFrom(
                types.Message(message_id=new_id("message"), role=types.Role.ROLE_AGENT, parts=parts)
            )
        return task

    async def _unsupported(self, params: Any, context: Any) -> NoReturn:
        raise errors.UnsupportedOperationError

    async def _no_stream(self, params: Any, context: Any) -> AsyncGenerator[Any]:
        yield await self._unsupported(params, context)

    async def _no_push(self, params: Any, context: Any) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_list_tasks = on_get_extended_agent_card = _unsupported
    on_message_send_stream = on_subscribe_to_task = _no_stream
    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push
