import pytest

from mishu.agents import Task, TaskGraph


def graph(**needs):
    return TaskGraph(Task(id=id, needs=list(some)) for id, some in needs.items())


@pytest.mark.parametrize(
    ("tasks", "problem"),
    [
        ([Task(id="a"), Task(id="a")], "two tasks have the id 'a'"),
        ([Task(id="a", needs=["b"])], "'b' is needed but is none of the tasks"),
        ([Task(id="a", needs=["a"])], "a -> a"),
        ([Task(id="a", needs=["b"]), Task(id="b", needs=["c"]), Task(id="c", needs=["a"])], "a -> b -> c -> a"),
    ],
)
def test_a_graph_that_cannot_be_run_is_refused(tasks, problem):
    with pytest.raises(ValueError, match=problem):
        TaskGraph(tasks)


def test_a_task_is_ready_once_its_needs_have_ended_and_priority_goes_before_order():
    tasks = graph(a="", b="", c="ab", d="a", e="")
    assert [task.id for task in tasks.ready()] == ["a", "b", "e"]
    tasks.tasks["a"].status, tasks.tasks["b"].status, tasks.tasks["e"].priority = "done", "failed", 1
    assert [task.id for task in tasks.ready()] == ["e", "c", "d"]


def test_asking_whether_a_need_would_close_a_cycle_does_not_add_it():
    tasks = graph(a="", b="a", c="")
    first = tasks.tasks["a"]
    assert (tasks.cycle_with(first, "b"), tasks.cycle_with(first, "c"), first.needs) == ("a -> b -> a", None, [])
