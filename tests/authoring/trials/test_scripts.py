import pytest

RULES = """
models: {main: {provider: openai, model: m, config: {api_key: "{secret('absent')}"}}}
fields: {mood: [calm, angry]}
tools: {cancel: {action: http, config: {method: POST, url: "https://shop.example/"}, confirm: Sure?}}
routes:
  - {name: help, keywords: [help], do: [{agent: Help., tools: [cancel], else: [{reply: Later.}]}]}
  - {name: mood, keywords: [feel], do: [{generate: Mood?, into: mood}, {reply: "{mood}"}]}
"""


@pytest.fixture(autouse=True)
def rules(ruleset):
    ruleset(RULES)


def test_a_turns_answers_stand_in_for_a_remote_model(run):
    ran = run("""
    - tools: {cancel: {returns: {}}}
      turns:
        - {say: feel, model: {mood: angry}, expect: {reply: angry}}
        - {say: help, expect: {reply: Later.}}
        - {say: help, model: [{call: cancel, with: {id: 7}}], expect: {reply: Sure?, calls: []}}
        - {say: "yes", model: [Done.], expect: {reply: Done., calls: [{call: cancel, with: {id: 7}}]}}
    """)
    assert ran.failures == [None]


def test_an_answer_that_nobody_asks_for_fails(run):
    [failure] = run("- turns: [{say: help, model: [One., Two.], expect: {reply: One.}}]").failures
    assert "No model was asked for the last 1" in str(failure)
