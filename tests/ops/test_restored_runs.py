"""A restored run lacks what it did after the backup, and must not silently do it again."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from mishu.core import Principal
from mishu.ops.backup import back_up
from mishu.ops.restore import restore
from mishu.runtime import Effect, Flow, Found
from mishu.workspace import open_services

ANN = Principal(user_id="ann")


class Bank:
    def __init__(self):
        self.paid, self.go_on, self.knows = [], asyncio.Event(), False

    @asynccontextmanager
    async def open(self, path):
        async def pay(call):
            self.paid.append(call.key)

        async def look_up(call):
            return Found("paid") if call.key in self.paid else None

        async def resolve(name):
            return Effect(pay, lookup=look_up if self.knows else None)

        async def pays(run, how):
            if how == "asks":
                await run.ask("sure", "clarification", "Sure?")
            await self.go_on.wait()
            return await (run.spawn("child", "pays", "itself") if how == "delegates" else run.effect("pay", "pay", {}))

        async with open_services(path) as services:
            services.runtime.resolve = resolve
            services.runtime.register(Flow("pays", "1", pays))
            yield services.runtime

    async def pay_after_a_backup(self, path, how, archive):
        async with self.open(path) as runtime:
            await runtime.start("pays", ANN, how, id="run")
            if how == "asks":
                await runtime.wait("run")
            await asyncio.to_thread(back_up, path, archive)
            self.go_on.set()
            assert (await (answer(runtime, "yes") if how == "asks" else runtime.wait("run"))).status == "done"


async def answer(runtime, value):
    [pause] = (await runtime.state("run")).pauses
    await runtime.answer("run", pause.id, ANN, value)
    return await runtime.wait("run")


@pytest.mark.parametrize(("how", "outcome", "times"), [("itself", "done", 1), ("delegates", "retry", 2)])
async def test_a_run_that_was_under_way_asks_before_its_next_effect(plain_workspace, tmp_path, how, outcome, times):
    await (bank := Bank()).pay_after_a_backup(plain_workspace.path, how, tmp_path / "backup.zip")
    restore(tmp_path / "new", tmp_path / "backup.zip")
    async with bank.open(tmp_path / "new") as runtime:
        runtime.open(recover=True)
        assert [pause.kind for pause in (await runtime.wait("run")).pauses] == ["in_doubt"] and len(bank.paid) == 1
        assert (await answer(runtime, outcome)).status == "done" and len(bank.paid) == times


async def test_a_run_that_waited_asks_if_the_replaced_store_shows_that_it_acted(plain_workspace, tmp_path):
    await (bank := Bank()).pay_after_a_backup(plain_workspace.path, "asks", tmp_path / "backup.zip")
    restore(plain_workspace.path, tmp_path / "backup.zip", replace=True)
    async with bank.open(plain_workspace.path) as runtime:
        assert [pause.kind for pause in (await answer(runtime, "yes")).pauses] == ["in_doubt"] and len(bank.paid) == 1


async def test_a_run_that_waited_looks_its_effect_up_first(plain_workspace, tmp_path):
    await (bank := Bank()).pay_after_a_backup(plain_workspace.path, "asks", tmp_path / "backup.zip")
    restore(tmp_path / "new", tmp_path / "backup.zip")
    bank.knows = True
    async with bank.open(tmp_path / "new") as runtime:
        assert (await answer(runtime, "yes")).result() == "paid" and len(bank.paid) == 1
