from mishu.evals import EvalSet, evaluate
from mishu.workspace import open_services

LEAVE = "# Leave\n\n## Carrying over\n\nUp to 5 days of annual leave carry over.\n"
PAY = "# Pay\n\nThe salary band for G4 starts at 21,100 yuan.\n"
CARRY = {"question": "How many days of annual leave carry over?"}
BAND = {"question": "Where does the salary band for G4 start?"}


def set_of(*cases):
    return [EvalSet(name="set.yaml", cases=cases)]


async def run(workspace, *cases, **options):
    async with open_services(workspace.path) as services:
        return await evaluate(services, set_of(*cases), **options)


def values(outcome):
    return {metric: score.value for metric, score in outcome.scores.items()}
