import asyncio

import pytest

from mishu.chat.intents import CLOSE, FITS, SURE, Classifier, Intent
from mishu.core import SettingsError
from mishu.models import Embedder, EmbedderSettings

LEAVE = Intent(name="leave", examples=["我要请假", "I need some days off"])
EXPENSE = Intent(name="expense", examples=["我要报销", "I want to claim an expense"])
ROOM = Intent(name="room", examples=["预订会议室", "book a meeting room"])


async def fitting(classifier, text, among=None):
    return [match.intent for match in await classifier.rank(text, among) if match.score >= FITS]


@pytest.fixture
async def embedder(local_embedder, tmp_path):
    embedder = Embedder(EmbedderSettings(**local_embedder), tmp_path)
    yield embedder
    await embedder.close()


@pytest.fixture
async def remote(model, tmp_path, monkeypatch):
    monkeypatch.setattr("mishu.models.embedder._RETRY_SECONDS", 0)
    embedder = Embedder(EmbedderSettings(**model.embedder()), tmp_path)
    yield embedder
    await embedder.close()


@pytest.mark.parametrize(
    ("keyword", "text", "found"),
    [
        ("leave", "Annual LEAVE, please", True),
        ("leave", "The leaves are red", False),
        ("art", "Start again", False),
        ("day off", "a day\n off", True),
        ("vpn", "我的ＶＰＮ坏了", True),
        ("请假", "我想請假三天", True),
        ("c++", "I write C++.", True),
        (" ", "any thing", False),
    ],
)
async def test_keywords_match_normalised_whole_words(keyword, text, found):
    matches = await Classifier([Intent(name="it", keywords=[keyword])], None).rank(text)
    assert [(match.by, match.score) for match in matches] == [("rule", 1)] * found


async def test_patterns_see_only_the_start_of_a_text():
    classifier = Classifier([Intent(name="order", patterns=[r"PO-\d+"])], None)
    assert await fitting(classifier, "Where is PO-17?") == ["order"]
    assert await fitting(classifier, "x" * 500 + "PO-17") == []


def test_a_bad_pattern_names_its_intent():
    with pytest.raises(SettingsError, match="'order'"):
        Classifier([Intent(name="order", patterns=["("])], None)


async def test_rules_come_first_and_are_ordered_by_similarity():
    ruled = [intent.model_copy(update={"keywords": ["please"]}) for intent in (EXPENSE, LEAVE)]
    matches = await Classifier([ROOM, *ruled], None).rank("book a meeting room please, days off")
    assert [(match.intent, match.by) for match in matches] == [
        ("leave", "rule"),
        ("expense", "rule"),
        ("room", "similarity"),
    ]


async def test_at_most_five_allowed_intents_are_returned():
    classifier = Classifier([Intent(name=str(number), keywords=["go"]) for number in range(9)], None)
    assert len(await classifier.rank("go")) == 5
    assert await fitting(classifier, "go", {"8", "unknown"}) == ["8"]
    assert await classifier.rank("go", []) == []


async def test_forbidding_an_intent_does_not_raise_its_neighbour():
    classifier = Classifier([Intent(name="cancel", examples=["cancel a meeting room"]), ROOM], None)
    _, second = await classifier.rank("book a meeting room")
    [alone] = await classifier.rank("book a meeting room", {"cancel"})
    assert alone.score == pytest.approx(second.score)


async def test_words_alone_tell_intents_apart_in_both_languages():
    classifier = Classifier([LEAVE, EXPENSE, ROOM], None)
    assert await fitting(classifier, "明天我想请假") == ["leave"]
    assert await fitting(classifier, "claiming my expenses") == ["expense"]
    assert await fitting(classifier, "今天天气怎么样") == []
    assert (await classifier.rank("book a meeting room"))[0].score >= SURE


@pytest.mark.parametrize("text", ["", " ", "?!", "🙂", "z" * 100_000], ids=range(5))
async def test_a_text_without_known_words_fits_nothing(text):
    assert await fitting(Classifier([LEAVE, Intent(name="odd", examples=["", "…"])], None), text) == []


async def test_intents_with_the_same_example_are_too_close_to_choose():
    first, second = await Classifier([ROOM, ROOM.model_copy(update={"name": "twin"})], None).rank("预订会议室")
    assert second.score >= FITS
    assert first.score - second.score < CLOSE


async def test_the_domain_settles_a_tie():
    intents = [
        Intent(name="account", examples=["check my balance"], domain="bank"),
        Intent(name="days", examples=["check my balance"], domain="staff"),
        Intent(name="holiday", examples=["holiday allowance"], domain="staff"),
    ]
    scores = {match.intent: match.score for match in await Classifier(intents, None).rank("check my holiday balance")}
    assert scores["days"] > scores["account"] + 0.005


async def test_words_serve_while_the_embedder_is_down_and_vectors_when_it_is_back(model, remote):
    text = "book a room"
    await remote.identity()
    classifier, by_words = Classifier([LEAVE, ROOM], remote), await Classifier([LEAVE, ROOM], None).rank(text)
    model.embedding_status = 400
    assert await classifier.rank(text) == by_words
    model.embedding_status = 200
    assert await classifier.rank(text) == await Classifier([LEAVE, ROOM], remote).rank(text) != by_words
    model.embedding_status = 400
    assert await classifier.rank(text) == by_words


async def test_simultaneous_first_questions_learn_once(remote, monkeypatch):
    embedded, passages = [], remote.passages
    monkeypatch.setattr(remote, "passages", lambda texts: embedded.extend(texts) or passages(texts))
    classifier = Classifier([LEAVE], remote)
    await asyncio.gather(*(classifier.rank("hello") for _ in range(4)))
    assert embedded.count("我要请假") == 1


@pytest.mark.slow
async def test_two_examples_are_enough_and_reach_across_languages(embedder):
    classifier = Classifier([LEAVE], embedder)
    for text in ("我下周一请三天假，去西安", "I'd like to take Friday off"):
        assert await fitting(classifier, text) == ["leave"]
    for text in ("今天天气怎么样", "我要喝咖啡", "Turn off the lights", "What is the capital of France?"):
        assert await fitting(classifier, text) == []
    chinese = Classifier([Intent(name="room", examples=["预订会议室", "帮我订个会议室"])], embedder)
    assert await fitting(chinese, "I need a conference room tomorrow") == ["room"]
