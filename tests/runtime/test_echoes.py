async def test_a_question_of_fact_takes_an_answer_that_echoes_its_verb(desk):
    await desk.open("""
        fields: {opened: {type: boolean, ask: "Opened?"}}
        routes: [{name: go, keywords: [go], do: [{reply: "{1 if opened else 0}"}]}]
    """)
    again = "I didn't get that.\nOpened?"
    wanted = {"Yes, I have.": "1", "有": "1", "no it’s not": "0", "No I haven't": "0", "没有。": "0", "no, wait": again}
    for text, reply in wanted.items():
        await desk.say("go", session=text)
        assert (await desk.say(text, session=text)).reply == reply
