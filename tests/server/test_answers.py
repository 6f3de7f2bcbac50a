from tests.support.serving import error_of, ok


async def test_an_answer_is_checked_sentence_by_sentence_with_no_model(serve):
    ann = await (await serve()).user("ann")
    sources = [{"title": "Travel, 2026", "text": "The hotel limit is 450 yuan. Claim within 5 days."}]
    body = {"question": "What do 2 nights cost?", "sources": sources}

    async def check(**changes):
        return await ann.post("/v1/answers/check", json={**body, **changes})

    assert ok(await check(answer="In 2026, 2 nights at 450 yuan cost 900 yuan [1]."))["supported"]
    result = ok(await check(answer="Claim within five days. In general, meals cost 5 yuan."))
    assert not result["supported"]
    first, second = result["sentences"]
    assert first == {"text": "Claim within five days.", "supported": True, "reason": None}
    assert not second["supported"] and '"5 yuan"' in second["reason"]
    assert "answer" in error_of(await check(answer="a" * 20_001), 422)
    assert "400000" in error_of(await check(answer="a", sources=[{"text": "a" * 200_001}] * 2), 422)
