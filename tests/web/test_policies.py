"""Named policies, languages and names over HTTP, their metrics, and thresholds by language."""

import tomllib

import pytest
from browsing import assert_accessible, open_site
from commands import comity
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from comity.review.moderation import decisions
from comity.review.moderation.decisions import Decision
from comity.review.moderation.erasing import erase
from comity.web.auth.keys import Keys

POLICY = '[policies.children]\nlexicons = ["words.txt"]\ndomains = ["wa.me"]\n[policies.adults]\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    (folder / "words.txt").write_text("tea\n")
    (folder / "own.toml").write_text(POLICY)
    with open_site(folder, policy=folder / "own.toml", effort="fast") as opened:
        opened.key = opened.server.key()
        yield opened


def check(site, key=None, route="check", **body):
    return site.server.client.post(f"/v1/{route}", json=body, params={"key": key or site.key})


def test_a_policy_is_chosen_by_the_request_or_the_key(site):
    text = "Thank you for the tea"
    assert not check(site, text=text).json()["flagged"]
    assert check(site, text=text, policy="children").json()["reasons"] == [
        {"rule": "block", "name": "tea", "score": None, "threshold": None}
    ]
    assert "choose from 'children', 'adults'" in check(site, text=text, policy="kids").text
    creating = "keys", "create", "--data", site.server.data, "--policy-name"
    key, stale = (comity(*creating, name)[1].strip() for name in ("children", "gone"))
    assert check(site, key, "censor", text=text).json()["text"] == "Thank you for the ***"
    assert check(site, key, text=text, policy="adults").status_code == 403
    assert check(site, stale, text=text).status_code == 400
    facts = site.server.client.get("/v1/model", params={"key": site.key}).json()
    assert facts["policies"] == ["children", "adults"]


def test_a_stored_item_takes_a_policy_and_a_language_and_a_report_of_each_text(site):
    def send(key=site.key, **item):
        item = {"text": "Thank you for the tea"} | item
        return site.server.client.post("/v1/items", json=item, params={"key": key})

    key = Keys(site.server.data).create(policy="children")
    sent = [send(id="a"), send(key, id="b"), send(id="c", policy="children", language="fr")]
    stored = [answer.json()["items"][0] for answer in sent]
    assert [each["flagged"] for each in stored] == [False, True, True]
    assert stored[2]["language"] == "fr"
    refused = (
        send(key, id="d", policy="adults"),
        send(id="d", policy="x"),
        send(id="d", language="?"),
    )
    assert [answer.status_code for answer in refused] == [403, 400, 400]
    for text, state in (("thanks", "flagged"), ("thanks!", "flagged"), ("thanks", "fine")):
        assert send(id="e", text=text, reported=True).json()["items"][0]["state"] == state
        decisions.record(site.store, [Decision("e", "fine", text)])
    erase(site.store, list("abce"))


def test_names_and_languages(site):
    results = check(site, names=["@fuck_you_x", "Harshit_Sharma"]).json()["results"]
    assert [each["flagged"] for each in results] == [True, False]
    assert check(site, name="TeaTime", policy="children").json()["spans"][0]["text"] == "Tea"
    assert check(site, text="thank you", language="hi").json()["language"] == "hi-Latn"
    refused = {"name": "a" * 257}, {"name": "a", "text": "b"}, {"text": "a", "language": "Hindi"}
    assert [check(site, **body).status_code for body in refused] == [422, 422, 400]


def test_metrics_count_flags_and_scores_by_language(site):
    def counts():
        report = site.server.client.get("/metrics", params={"key": site.key}).text
        return {
            (each.name, *sorted(each.labels.values())): each.value
            for family in text_string_to_metric_families(report)
            for each in family.samples
        }

    before = counts()
    texts = ["you stupid fucking idiot", "Thank you for the answer", "Thank you https://wa.me/1"]
    check(site, texts=texts, language="en", policy="children")
    item = {"id": "m1", "text": "Merci beaucoup pour cette réponse très utile et très claire"}
    site.server.client.post("/v1/items", json=item, params={"key": site.key})
    gained = {name: value - before.get(name, 0) for name, value in counts().items()}
    assert gained["comity_verdicts_total", "en", "true"] == 2
    assert gained["comity_verdicts_total", "en", "false"] == 1
    assert gained["comity_verdicts_total", "false", "fr"] == gained["comity_score_count", "fr"] == 1
    assert gained["comity_flags_total", "en", "insult"] == 1
    assert gained["comity_rule_flags_total", "domain", "en"] == 1
    assert [gained["comity_score_bucket", edge, "en"] for edge in ("0.5", "+Inf")] == [2, 3]


def test_a_language_gets_its_own_threshold_on_the_page(site, browse):
    texts = {"en": "Thank you for the helpful answer", "hi": "आज मौसम बहुत अच्छा है और हम खुश हैं"}
    ids = [(tag, f"{tag}{n}") for tag, count in (("en", 25), ("hi", 60)) for n in range(count)]
    site.add(*({"post_id": own, "text": texts[tag]} for tag, own in ids))
    decisions.record(site.store, [decisions.Decision(own, "fine", "key:a") for _, own in ids])

    def saved():
        return tomllib.loads(site.client("admin").get("/thresholds/policy.toml").text)

    page = browse("admin", "/thresholds?language=en&percent=5")
    expect(page.locator("#advice")).to_contain_text("takes 60 harmless comments, and there are 25")
    page.get_by_label("Language", exact=True).select_option("hi")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#counts")).to_contain_text("of the 60 that were fine")
    page.get_by_role("button", name="Find it").click()
    expect(page.locator("#advice")).to_contain_text("gives at most 5% false alarms")
    expect(page.locator("#intervals")).to_contain_text("false alarms 0.0% to 6.0%")
    assert_accessible(page)
    page.get_by_role("slider").fill("77")
    page.get_by_role("button", name="Save the threshold").click()
    expect(page.get_by_text("from 77% in this language.")).to_be_visible()
    assert saved()["languages"] == {"hi": {"abusive": 0.77}} and "thresholds" not in saved()
    page.get_by_role("button", name="Remove this language's own").click()
    expect(page.get_by_text("has no threshold of its own")).to_be_visible()
    assert not saved()["languages"]
    assert check(site, text="Thank you for the tea", policy="children").json()["flagged"]
    assert site.client("admin").get("/thresholds?language=xx").status_code == 404
