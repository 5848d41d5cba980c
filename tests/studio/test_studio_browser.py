"""Each job of the studio, done in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from recording_server import JSON
from studio_kit import CONVERSATIONS, record, studio_command
from workbooks import workbook

MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'


def go(page, view):
    page.locator(".views").get_by_role("link", name=view).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def cell(page, row, column):
    return page.locator(f'[data-row="{row}"]').get_by_role("gridcell").nth(column)


def type_in_cell(page, row, column, text):
    cell(page, row, column).dblclick()
    page.get_by_label("Cell", exact=True).fill(text)


def say(page, text):
    turns = page.locator(".why").count()
    page.get_by_label("Message", exact=True).fill(text)
    press(page, "Send")
    expect(page.locator(".why")).to_have_count(turns + 1)


def save(page):
    go(page, "Review")
    press(page, "Save")
    expect(page.get_by_text("Nothing to save")).to_be_visible()


def report(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_the_whole_story(page, folder, tmp_path, bank):
    store, before = f"sqlite:///{tmp_path / 'store.db'}", (folder / "ruleset.yaml").read_bytes()
    record(folder, store, CONVERSATIONS)
    refunds_made = len(bank.requests)
    with studio_command(folder, "--store", store) as link:
        page.goto(link)
        go(page, "Conversations")
        page.get_by_label("Search what was said").fill("has passed")
        expect(page.locator(".sessions li")).to_have_count(3)
        page.get_by_text("refund for A1001").click()
        expect(page.get_by_role("log")).to_contain_text("Sorry, the time for a refund has passed.")

        report(page, "Explanation").get_by_role("link", name="in_time").click()
        expect(page.locator(".cursor.failed")).to_have_text("now() <= order.delivered_at + days(7)")
        expect(page.locator(".is-yes")).to_contain_text("otherwise")
        type_in_cell(page, 2, 1, "now() <= order.delivered_at + days(14)")
        page.keyboard.press("Enter")
        expect(page.locator(".is-yes")).to_contain_text("in_time")

        page.get_by_role("link", name="Review and save").click()
        affected = report(page, "Who is affected")
        expect(affected).to_contain_text("2 of 9 recorded conversations would go differently")
        expect(affected.get_by_role("link")).to_have_text(["day-ten", "lamp"])
        expect(affected).to_contain_text('would now call pay_back(order_id="A1001")')
        assert (folder / "ruleset.yaml").read_bytes() == before
        save(page)
        expect(report(page, "Tests")).to_contain_text("2 passed, 0 failed")
    assert (folder / "ruleset.yaml").read_bytes() == before.replace(b"days(7)", b"days(14)")
    assert len(bank.requests) == refunds_made


def test_the_overview_shows_paths_traffic_and_escalations(page, studio):
    studio.record(CONVERSATIONS)
    studio.replace("# Refunds", "\n\n# Traffic outlasts a move to other lines.\n# Refunds")
    page.goto(studio.link)
    expect(page.locator(".tile strong")).to_have_text(["9", "6 67%", "2 22%", "1 11%"])
    refund = page.get_by_role("article", name="refund")
    expect(refund.locator(".count")).to_have_text(["5", "5", "5", "5", "1", "1", "4"])
    expect(page.get_by_role("article", name="person")).to_contain_text("1 escalated")
    expect(page.get_by_role("link", name="injection").locator(".count")).to_have_text("1")
    expect(page.locator(".wires path")).to_have_count(9)
    refund.get_by_role("link", name="call pay_back").click()
    expect(page.locator(".cm-activeLine")).to_contain_text("- call: pay_back")


def test_a_chat_explains_itself_and_becomes_a_test(page, studio, bank):
    page.goto(f"{studio.link}#try")
    say(page, "Refund A1002, my password is hunter2")
    explanation = report(page, "Explanation")
    expect(page.get_by_role("log")).to_contain_text("my password is *******")
    expect(explanation).to_contain_text("password · mask")
    expect(explanation).to_contain_text(re.compile('Route refund.*"refund"'))
    say(page, "damaged")
    expect(explanation.locator(".verdict")).to_have_text(
        [re.compile('no.*not_refundable.*"shoes"'), re.compile("yes.*damaged")]
    )
    expect(explanation.locator(".inset", has_text='pay_back(order_id="A1002")')).to_contain_text("mocked")
    expect(explanation.get_by_role("row", name="reason")).to_contain_text("user")
    expect(explanation.get_by_role("row", name="order.total")).to_contain_text("tool")
    assert not bank.requests

    before = studio.text("ruleset.test.yaml")
    press(page, "Save as a test")
    expect(page.get_by_role("alert")).to_contain_text("Saved in ruleset.test.yaml")
    assert studio.text("ruleset.test.yaml").startswith(before)
    go(page, "Review")
    expect(report(page, "Tests")).to_contain_text("3 passed, 0 failed")


def test_side_effects_happen_only_once_turned_on(page, studio, bank):
    page.goto(f"{studio.link}#try")
    press(page, "Chat settings")
    page.get_by_label("Call the real tools").check()
    say(page, "refund A1002")
    say(page, "damaged")
    assert [json.loads(request.body) for request in bank.requests] == [{"order_id": "A1002"}]


def test_remote_models_are_off_until_turned_on(page, studio, bank):
    model = f"models:\n  m: {{provider: openai, model: x, config: {{base_url: '{bank.url}'}}}}\n"
    studio.replace("routes:\n", f"{model}routes:\n  - {{name: poem, keywords: poem, do: [generate: Rhyme.]}}\n")
    page.goto(f"{studio.link}#try")
    say(page, "poem")
    expect(report(page, "Explanation")).to_contain_text("Remote models are off")
    assert not bank.requests
    press(page, "Chat settings")
    page.get_by_label("Ask the remote models").check()
    expect(page.get_by_text("Real models")).to_be_visible()
    say(page, "poem")
    assert bank.requests


def test_a_chat_runs_again_under_the_draft_and_skips_waits(page, studio):
    page.goto(f"{studio.link}#try")
    say(page, "my card is 4111222233334444")
    press(page, "Skip the wait")
    expect(page.get_by_role("log")).to_contain_text("Your card is fine.")
    page.get_by_role("button", name="waiting").click()
    report(page, "Explanation").get_by_role("link", name="card_check").click()
    page.get_by_label("reply").nth(1).fill("All is well.")
    go(page, "Try it")
    press(page, "Run it again")
    expect(page.get_by_role("log")).to_contain_text("All is well.")


def test_facts_light_up_rules_and_a_click_tries_a_witness(page, studio):
    page.goto(f"{studio.link}#tables?name=postage")
    page.get_by_label("region").select_option("overseas")
    page.get_by_label("weight").fill("3")
    expect(page.locator(".is-yes")).to_contain_text("abroad")
    expect(page.locator(".failed")).to_have_text(["mainland", "< 2", "mainland", "mainland", "< 0.5"])
    expect(page.locator(".marked")).to_contain_text(["letter", "otherwise"])
    page.locator(".notice", has_text="No rule of").get_by_role("button").click()
    expect(report(page, "Try some facts")).to_contain_text("No rule matches.")
    page.locator(".notice", has_text="never reached").get_by_role("button").click()
    expect(page.locator(".is-yes")).to_contain_text("light")


def test_a_csv_table_is_checked_as_typed_and_edited_by_keyboard(page, studio):
    before = studio.text("postage.csv")
    page.goto(f"{studio.link}#tables?name=postage")
    page.get_by_role("grid").focus()
    page.keyboard.type("mainlnd")
    expect(page.locator(".problem")).to_contain_text('Did you mean "mainland"?')
    for key in ("Escape", "ArrowRight", "ArrowRight", "7", "Tab", "x", "Enter", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    for row in (1, 0):
        press(page, "Move up")
        expect(cell(page, row, 0)).to_have_text("letter")
    expect(page.locator(".marked")).to_have_text(["otherwise"])
    save(page)
    lines = before.replace('6.5,"small, flat"', '7,"x"').splitlines(keepends=True)
    assert studio.text("postage.csv") == "".join(lines[at] for at in (0, 3, 1, 2, 4))


def test_rules_in_yaml_are_added_marked_removed_and_undone(page, studio):
    before = studio.text()
    page.goto(f"{studio.link}#tables")
    press(page, "Add a rule")
    expect(page.locator('[data-row="1"].marked')).to_be_visible()
    type_in_cell(page, 1, 1, "order.totl > 400")
    expect(page.locator(".problem")).to_contain_text('Did you mean "order.total"?')
    page.keyboard.press("Enter")
    expect(cell(page, 1, 1)).to_have_attribute("aria-invalid", "true")
    type_in_cell(page, 1, 1, "order.total > 400")
    page.keyboard.press("Enter")
    press(page, "Remove the rule")
    expect(page.get_by_text("All saved")).to_be_visible()
    press(page, "Undo")
    save(page)
    added = "      - when: order.total > 400\n        then:\n"
    added += "          allowed: false\n          why: this item can't be refunded\n"
    assert studio.text() == before.replace("      # Agreed", f"{added}      # Agreed")


def test_a_search_leaves_no_hidden_rule_to_be_removed(page, studio):
    page.goto(f"{studio.link}#tables?name=postage")
    page.get_by_label("Find a rule").fill("abroad")
    press(page, "Remove the rule")
    expect(page.get_by_label("Remove the rule")).to_be_disabled()
    [change] = studio.ask("changes")
    assert [line[:7] for line in change["lines"] if line[0] == "-"] == ["-abroad"]


def test_an_excel_table_is_shown_and_reloaded(page, studio):
    book = studio.folder / "postage.xlsx"
    book.write_bytes(workbook(["when weight", "then fee"], ["< 2", 6.5]))
    studio.replace("postage.csv", "postage.xlsx")
    page.goto(f"{studio.link}#tables?name=postage")
    expect(cell(page, 0, 1)).to_have_text("6.5")
    cell(page, 0, 1).dblclick()
    expect(page.get_by_label("Cell", exact=True)).to_have_count(0)
    book.write_bytes(workbook(["when weight", "then fee"], ["< 2", 8]))
    expect(cell(page, 0, 1)).to_have_text("8")


def test_a_long_table_draws_only_the_rows_in_sight(page, studio):
    rows = "".join(f"[{at}..{at + 1}),{at}\n" for at in range(1000))
    (studio.folder / "postage.csv").write_text(f"when weight,then fee\n{rows}")
    page.goto(f"{studio.link}#tables?name=postage")
    page.get_by_label("weight").fill("700")
    expect(page.locator(".is-yes")).to_be_in_viewport()
    page.get_by_role("grid").press("End")
    expect(cell(page, 999, 1)).to_be_in_viewport()
    assert page.get_by_role("row").count() < 60


def test_forms_change_only_what_was_typed(page, studio):
    before = studio.text()
    page.goto(f"{studio.link}#edit?show=routes+refund")
    for label, text in (
        ("keywords", "send it back"),
        ("examples", "I changed my mind: take it"),
        ("reply · else", "No, {verdict.wy}."),
    ):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("verdict.why")
    page.get_by_label("reply · else").fill("No, {verdict.why}.")
    press(page, "Remove money back")
    page.get_by_role("link", name="injection").click()
    page.get_by_label("terms").fill("system prompt")
    page.get_by_role("link", name="abuse").click()
    page.get_by_label("threshold").fill("many")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("whole number")
    page.get_by_label("threshold").fill("8")
    go(page, "Review")
    expect(report(page, "Tests")).to_contain_text("1 passed, 1 failed")
    expect(report(page, "Tests").locator("pre").first).to_contain_text("expected")
    expect(report(page, "Tests").locator("details pre")).to_be_hidden()
    report(page, "Tests").get_by_text("Why?").click()
    expect(report(page, "Tests").locator("details pre")).to_be_visible()
    expect(report(page, "Check")).to_contain_text("never reached")
    press(page, "Save anyway")
    expect(page.get_by_text("Nothing to save")).to_be_visible()
    for old, new in (
        ("money back, 退款]", '退款, send it back]\n    examples:\n      - "I changed my mind: take it"'),
        ("Sorry, {", "No, {"),
        ("指令]", "指令, system prompt]"),
        ("threshold: 5", "threshold: 8"),
    ):
        before = before.replace(old, new)
    assert studio.text() == before


@pytest.mark.parametrize("is_refused_first", [False, True])
def test_a_refused_entry_is_not_dropped_in_silence(page, studio, is_refused_first):
    page.goto(f"{studio.link}#edit?show=breakers+abuse")
    page.get_by_label("threshold").fill("many")
    if is_refused_first:
        page.keyboard.press("Tab")
        expect(page.locator(".problem")).to_be_visible()
    go(page, "Tables")
    expect(page.locator(".toast")).to_contain_text('threshold: "many" is not a whole number')


def test_the_editors_undo_leaves_what_another_program_saved(page, studio):
    page.goto(f"{studio.link}#edit?file=ruleset.yaml&line=1")
    expect(page.get_by_label("ruleset.yaml")).to_be_focused()
    studio.replace("# Refunds", "# Theirs")
    expect(page.locator(".cm-line").first).to_contain_text("# Theirs")
    page.keyboard.press("Control+z")
    expect(page.locator(".cm-line").first).to_contain_text("# Theirs")


def test_yaml_has_its_diagnostics_in_place(page, studio):
    before = studio.text()
    page.goto(f"{studio.link}#edit?file=ruleset.yaml&line=5")
    expect(page.get_by_label("ruleset.yaml")).to_be_focused()
    page.keyboard.insert_text("descripton: Ours\n")
    expect(page.locator(".cm-lintRange-error")).to_have_text("descripton")
    go(page, "Review")
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_disabled()
    report(page, "Check").get_by_role("link", name="ruleset.yaml:5").click()
    expect(page.get_by_label("ruleset.yaml")).to_be_focused()
    for key in (*["ArrowRight"] * 8, "i"):
        page.keyboard.press(key)
    save(page)
    assert studio.text() == before.replace("Shanghai\n", "Shanghai\ndescription: Ours\n")


def test_saving_refuses_a_file_that_changed_meanwhile(page, studio):
    studio.ask("add_example", route="refund", text="Mine")
    studio.replace("# Refunds", "# Theirs")
    theirs = studio.text()
    page.goto(f"{studio.link}#review")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved, because ruleset.yaml changed on disk")
    assert studio.text() == theirs
    press(page, "Drop my changes to it")
    expect(page.get_by_text("Nothing to save")).to_be_visible()


def test_a_conversation_is_stepped_through_and_its_unknown_outcome_settled(page, studio, bank):
    bank.answer = None
    studio.record({"lost": ["refund A1002", "damaged"], "fine": ["postage"]})
    bank.answer = (200, JSON, b"{}")
    page.goto(f"{studio.link}#conversations?only=outcome_unknown")
    page.locator(".sessions a").click()
    for step in (2, 1):
        press(page, "Previous step")
        expect(page.locator("caption")).to_have_text(f"Fields after step {step}")
    expect(page.get_by_role("row", name="reason")).to_be_visible()
    press(page, "Previous step")
    expect(page.get_by_role("heading", name="Turn 1")).to_be_visible()
    expect(page.get_by_role("row", name="reason")).to_have_count(0)
    press(page, "It did not happen")
    expect(page.get_by_text("Nobody knows")).to_have_count(0)
    studio.record({"lost": ["refund A1002", "damaged"]})
    assert len(bank.requests) == 2


def test_a_message_with_no_route_becomes_an_example_and_stays_text(page, studio):
    studio.record({MARKUP: [MARKUP], "fine": ["postage"]})
    page.goto(studio.link)
    page.get_by_role("link", name="Found no route").click()
    expect(page.locator(".opening")).to_have_text(MARKUP)
    page.locator(".sessions a").click()
    expect(page.locator(".bubble.user")).to_have_text(MARKUP)
    press(page, "postage")
    go(page, "Review")
    expect(report(page, "Who is affected")).to_contain_text("1 of 2 recorded")
    save(page)
    go(page, "Try it")
    say(page, MARKUP)
    expect(page.locator(".bubble.agent")).to_have_text("Postage is 6.5 yuan.")
    assert page.evaluate("() => window.ran") is None


@pytest.mark.parametrize("width", [360, 1360])
def test_every_view_fits_the_screen_in_chinese_and_dark(page, studio, width):
    studio.record({"s": ["refund A1002", "damaged"]})
    page.set_viewport_size({"width": width, "height": 760})
    page.goto(studio.link)
    press(page, "Dark")
    press(page, "中文")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("总览")
    expect(page.locator("html")).to_have_css("background-color", "rgb(16, 18, 24)")
    views = {
        "overview": ".tile",
        "try": ".composer",
        "tables": ".grid",
        "edit": ".entry",
        "edit?file=ruleset.yaml": ".cm-line",
    }
    views |= {"conversations": ".sessions", "conversations?session=s": ".moments", "review": ".notice"}
    for view, ready in views.items():
        page.goto(f"{studio.link}#{view}")
        page.wait_for_selector(ready)
        assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth"), view
        assert page.locator("html").evaluate("root => root.scrollWidth") == width
