import pytest

from tests.evals.support import LEAVE, PAY


@pytest.fixture
def office(plain_workspace):
    plain_workspace.configure(knowledge={"bases": {"hr": {"roles": ["hr"]}}})
    plain_workspace.write("knowledge/handbook/leave.md", LEAVE)
    plain_workspace.write("knowledge/hr/pay.md", PAY)
    return plain_workspace
