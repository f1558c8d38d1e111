from tests.support.provider import Call, Gate, Tokens


def test_first_words_arrive_before_the_provider_finishes(reader, provider):
    gate = Gate()
    provider.script("Hel", gate, "lo", Tokens(12, 2))
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "Hel")
        gate.open()
        assert feed.until_finished(run_id)["status"] == "completed"
    assert feed.deltas() == ["Hel", "lo"]


def test_tools(reader, provider, source, tools, webhook):
    provider.script(Call("lookup", {"query": "x"}))
    provider.script(Call("report_progress", {"text": "Found", "evidence": ["r1"]}))
    provider.script(Call("begin_answer", {}))
    provider.script("Hello")
    _, feed = reader.ask()
    assert feed.deltas() == ["Hello"]
