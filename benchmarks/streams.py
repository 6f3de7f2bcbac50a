"""Many streams at once from a slow model, beside the peer of turns.py, and then a soak.

usage: python benchmarks/streams.py DATA PYTHON [--keep FOLDER] [--streams 500] [--seconds 60] [--soak 600]

The arguments are as for turns.py. All streams begin together, and the model takes `--seconds` over each. Meanwhile a
health check and a search are each made again and again. In the soak, 40 people ask Mishu without a break, of a model
that takes 3 seconds. 0 leaves a part out.
"""

import asyncio
import itertools
import re
import time
from statistics import median

import office
from rig import fetch, model_served, turn

PATIENCE, SOAKERS = 600, 40


async def timed(work):
    """Its seconds, or its error."""
    began = time.perf_counter()
    try:
        await asyncio.wait_for(work, PATIENCE)
    except (OSError, EOFError, RuntimeError, IndexError, ValueError) as error:
        return error
    return time.perf_counter() - began


async def burst(server, keys, questions, count):
    asked = itertools.cycle(questions)
    await fetch(server.port, "/v1/knowledge/library/search", keys[0], {"query": next(asked)})
    turns = asyncio.gather(*(timed(turn(server.port, keys[n % len(keys)], f"s{n}", next(asked))) for n in range(count)))
    sizes = []

    async def probe(ask):
        outcomes = []
        while not turns.done():
            outcomes.append(await timed(ask()))
            sizes.append(server.megabytes())
            await asyncio.sleep(0.25)
        return outcomes

    checks, searches = await asyncio.gather(
        probe(lambda: fetch(server.port, "/healthz")),
        probe(lambda: fetch(server.port, "/v1/knowledge/library/search", keys[0], {"query": next(asked)})),
    )
    for name, outcomes in (("streams", turns.result()), ("health checks", checks), ("searches", searches)):
        times, errors = ([one for one in outcomes if isinstance(one, float) is kind] for kind in (True, False))
        print(f"  {len(outcomes)} {name}: {len(errors)} errors, median {median(times or [0]):.3f} s, ", end="")
        print(f"slowest {max(times, default=0):.3f} s", *map(repr, errors[:1]))
    print(f"  peak memory {max(sizes):.0f} MB")


async def soak(server, keys, questions, seconds):
    end, asked, outcomes = time.monotonic() + seconds, itertools.cycle(questions), []

    async def person(n):
        for at in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            outcomes.append(await timed(turn(server.port, keys[n % len(keys)], f"{n}-{at // 5}", next(asked))))

    people, sizes = asyncio.gather(*map(person, range(SOAKERS))), []
    for _ in range(10):
        await asyncio.sleep(seconds / 10)
        sizes.append(server.megabytes())
    await people
    errors = [one for one in outcomes if not isinstance(one, float)]
    print(f"soak: {len(outcomes)} turns, {len(errors)} errors", *map(repr, errors[:1]))
    print(
        f"  MB after each tenth: {' '.join(f'{size:.0f}' for size in sizes)}; last to second {sizes[-1] / sizes[1]:.3f}"
    )


async def main(stage):
    questions, options = office.questions(stage.data), stage.arguments
    for name, start in (("Mishu", stage.mishu), ("peer", stage.peer)) if options.streams else ():
        with model_served(stage.scratch, options.seconds) as model, start(model) as side:
            print(name)
            await burst(*side, questions, options.streams)
            at_once = re.findall(r"(\d+) at once", model.log.read_text("utf-8"))
            print(f"  most streams open at the model: {max(map(int, at_once), default=0)}", flush=True)
    if options.soak:
        with model_served(stage.scratch, 3) as model, stage.mishu(model) as side:
            await soak(*side, questions, options.soak)


if __name__ == "__main__":
    with office.staged(__doc__, streams=500, seconds=60, soak=600) as stage:
        asyncio.run(main(stage))
