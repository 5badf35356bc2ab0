"""The Perspective API on a real server, with the requests that its real clients send."""

import json
from dataclasses import replace

import httplib2
import numpy as np
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from servers import serving_here
from variants import write_variant

from comity import Detector
from comity.models.folder import Folder
from comity.models.loading import load_model
from comity.web.auth.keys import Keys
from comity.web.perspective.attributes import PRODUCTION, Attributes

ANALYZE, SUGGEST = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"
RUDE, KIND = "You are a fucking idiot, shut up", "Thank you for the helpful answer"
HINDI = "आज मौसम बहुत अच्छा है और हम बाहर जा रहे हैं"
DUTCH = "Ik vind het een heel goed artikel, bedankt voor het schrijven"
HELM = [*PRODUCTION, "SEXUALLY_EXPLICIT", "FLIRTATION"]


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """A model that has only `abusive` outside English, and a map of its own for `threat`."""
    measured = {"en": Folder("general").manifest.outputs, "hi": ["abusive"]}
    scales = {"threat": [[0, 0.4], [1, 0.41]]}
    changes = {"always": ["abusive"], "measured": measured, "perspective_label_scales": scales}
    return str(write_variant(tmp_path_factory.mktemp("narrow") / "model", **changes))


@pytest.fixture(scope="module")
def lenient(narrow, tmp_path_factory):
    with serving_here(tmp_path_factory.mktemp("lenient"), model=narrow) as server:
        yield server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving_here(tmp_path_factory.mktemp("perspective")) as server:
        yield server


@pytest.fixture(scope="module")
def strict(narrow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    secret = Keys(folder / "data").create()
    with serving_here(folder, model=narrow, strict=True, require_keys=True) as server:
        server.secret = secret
        yield server


@pytest.fixture
def suggestions(server, monkeypatch):
    found = []

    async def take(service, *sent):
        found.append(sent)

    monkeypatch.setattr("comity.web.perspective.methods.take_suggestion", take)
    yield found
    server.forget_keys()


def body(text=RUDE, *attributes, **more):
    wanted = {name: {} for name in attributes or ["TOXICITY"]}
    return {"comment": {"text": text}, "requestedAttributes": wanted, **more}


def analyze(server, *arguments, **more):
    key = getattr(server, "secret", "anything")
    return server.client.post(ANALYZE, params={"key": key}, json=body(*arguments, **more)).json()


def summary(answer, name="TOXICITY"):
    return answer["attributeScores"][name]["summaryScore"]["value"]


def google_client(server, key="anything"):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{server.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
        http=httplib2.Http(proxy_info=None),
    )


def run_batch(client, requests):
    answers = {}
    batch = client.new_batch_http_request(lambda id, ok, error: answers.update({id: ok or error}))
    for name, request in requests.items():
        batch.add(request, request_id=name)
    batch.execute()
    return answers


def test_googles_client_builds_itself_and_scores(server):
    with google_client(server) as client:
        answer = client.comments().analyze(body=body(clientToken="t", sessionId="s")).execute()
        with pytest.raises(HttpError, match="Comment must be non-empty"):
            client.comments().analyze(body=body("")).execute()
    score = {"value": summary(answer), "type": "PROBABILITY"}
    spans = [{"begin": 0, "end": len(RUDE), "score": score}]
    assert answer == {
        "attributeScores": {"TOXICITY": {"summaryScore": score, "spanScores": spans}},
        "languages": ["en"],
        "detectedLanguages": ["en"],
        "clientToken": "t",
    }


def test_helm_sends_a_batch_with_whole_comments_as_ids(server):
    texts = [RUDE, HINDI, "a + b <c>\r\n\r\n--x; d", "x" * 30, (HINDI + ". ") * 450, ""]
    texts += [f"comment {number}" for number in range(40)]
    with google_client(server) as client:
        bodies = {t: body(t, *HELM, languages=["en"], spanAnnotations=True) for t in texts}
        answers = run_batch(client, {t: client.comments().analyze(body=bodies[t]) for t in texts})
    assert list(answers) == texts
    assert answers.pop("").status_code == 400
    for text in texts[:5]:
        alone = server.client.post(ANALYZE, json=bodies[text]).json()
        assert summary(answers[text]) == pytest.approx(summary(alone), abs=1e-5)
    assert all("TOXICITY" in answer["attributeScores"] for answer in answers.values())
    assert set(PRODUCTION) <= answers[RUDE]["attributeScores"].keys() < set(HELM)


def test_each_part_of_a_batch_has_its_own_key(strict):
    good, limited = strict.key(), strict.key(rate_limit=0.001)
    with google_client(strict) as stranger:
        keys = {"good": good, "first": limited, "second": limited, "bad": "wrong", "none": None}
        calls = {
            name: google_client(strict, key).comments().analyze(body=body())
            for name, key in keys.items()
        }
        answers = run_batch(stranger, calls)
    assert summary(answers["good"]) == summary(answers["first"])
    errors = {name: json.loads(answers[name].content)["error"] for name in list(keys)[2:]}
    assert [error["code"] for error in errors.values()] == [429, 400, 403]
    assert errors["bad"]["message"] == "API key not valid. Please pass a valid API key."
    assert errors["none"]["status"] == "PERMISSION_DENIED"
    assert errors["second"]["message"].startswith("Quota exceeded for quota metric")
    assert errors["second"]["details"][0]["reason"] == "RATE_LIMIT_EXCEEDED"


def test_a_batch_may_have_crlf_a_proxys_prefix_and_wrong_parts(server):
    lines = ["POST /prefix/v1alpha1/comments%3Aanalyze HTTP/1.1", "GET /healthz HTTP/1.1", ""]
    parts = [f"--b\r\nContent-ID: <{n}>\r\n\r\n{line}\r\n\r\n" for n, line in enumerate(lines)]
    content = "".join(f"{part}{json.dumps(body())}\r\n" for part in parts)
    headers = {"Content-Type": "multipart/mixed; boundary=b"}
    answer = server.client.post("/batch", content=content + "--b--\r\n", headers=headers).text
    assert [line[9:12] for line in answer.split("\r\n") if line.startswith("HTTP/1.1")] == [
        "200",
        "404",
        "404",
    ]
    assert server.client.post("/batch", content=content, headers=headers).status_code == 400
    assert server.client.post("/batch", json={}).status_code == 400
    crowd = "--b\n\n" * 1001 + "--b--"
    assert server.client.post("/batch", content=crowd, headers=headers).status_code == 413


@pytest.mark.parametrize(("text", "held"), [(RUDE, True), (KIND, False), (HINDI, False)])
def test_coral_calls_every_other_locale_english(server, text, held):
    answer = analyze(server, text, doNotStore=True, languages=["en"])
    assert (summary(answer) >= 0.8) == held
    assert answer["languages"] == ["en"]
    assert answer["detectedLanguages"] == ["hi" if text == HINDI else "en"]


@pytest.mark.parametrize("attribute", ["TOXICITY", "SEVERE_TOXICITY"])
def test_discourse_cuts_a_post_by_bytes(server, attribute):
    sent = {
        "comment": {"text": "POST"},
        "requestedAttributes": {attribute: {"scoreType": "PROBABILITY"}},
        "doNotStore": True,
        "sessionId": "https://forum.example_1",
    }
    post = (f"{RUDE}. " * 600 + " " * 2 + "अच्छा " * 20).encode()[:20_480]
    with pytest.raises(UnicodeError):
        post.decode()
    content = json.dumps(sent).encode().replace(b"POST", post)
    answer = server.client.post(f"{ANALYZE}?key=k", content=content).json()
    assert summary(answer, attribute) > (0.9 if attribute == "TOXICITY" else 0)
    assert "sessionId" not in answer


def test_the_curl_sample_has_bare_keys(server):
    content = """{comment: {text: "what kind of idiot name is foo?"},
       languages: ["en"],
       requestedAttributes: {TOXICITY:{}} }"""
    headers = {"Content-Type": "application/json"}
    answer = server.client.post(f"{ANALYZE}?key=k", content=content, headers=headers).json()
    assert summary(answer) > 0.8


def test_snake_case_nulls_and_googles_parameters_pass_without_a_content_type(server):
    sent = {
        "comment": {"text": RUDE, "type": "PLAIN_TEXT"},
        "requested_attributes": {"INSULT": {"score_type": "PROBABILITY"}, "TOXICITY@6": None},
        "context": {"article_and_parent_comment": {"parent_comment": {"text": KIND}}},
        "client_token": "t",
        "do_not_store": None,
        "languages": "en",
    }
    path = "/v1alpha1/comments%3Aanalyze?alt=json&prettyPrint=false&quotaUser=u&%24.xgafv=2"
    answer = server.client.post(path, content=json.dumps(sent)).json()
    assert list(answer["attributeScores"]) == ["INSULT", "TOXICITY@6"]
    assert (answer["clientToken"], answer["languages"]) == ("t", ["en"])
    assert server.client.get("/%24discovery/rest?version=v1alpha1&userIp=x").is_success


def test_spans_are_sentences_in_utf16_units(server):
    sentences = ["Lovely day 😀😀. ", "You are a fucking idiot!\n\n", "See you \ud83d"]
    content = json.dumps(body("".join(sentences), spanAnnotations=True))
    spans = server.client.post(ANALYZE, content=content).json()["attributeScores"]["TOXICITY"]
    units = "".join(sentences).encode("utf-16-le", "surrogatepass")
    found = [units[2 * span["begin"] : 2 * span["end"]] for span in spans["spanScores"]]
    assert [each.decode("utf-16-le", "surrogatepass") for each in found] == sentences
    assert [span["score"]["value"] > 0.5 for span in spans["spanScores"]] == [False, True, False]
    many = analyze(server, "a. " * 5000, spanAnnotations=True)["attributeScores"]["TOXICITY"]
    assert len(many["spanScores"]) <= 500 and many["spanScores"][-1]["end"] == 15_000


def test_a_threshold_withholds_lower_scores(server):
    wanted = {"TOXICITY": {"scoreThreshold": 0.5}, "THREAT": {"scoreThreshold": 0.99}}
    assert "attributeScores" not in analyze(server, KIND, requestedAttributes=wanted)
    answer = analyze(server, f"{KIND}. {RUDE}", requestedAttributes=wanted, spanAnnotations=True)
    assert list(answer["attributeScores"]) == ["TOXICITY"]
    assert [span["begin"] for span in answer["attributeScores"]["TOXICITY"]["spanScores"]] == [34]


@pytest.mark.parametrize("text", [DUTCH, HINDI, "12345", " ", "😀", "x " * 20_000])
def test_toxicity_always_scores(server, text):
    answer = analyze(server, text, *PRODUCTION, "TOXICITY_EXPERIMENTAL", languages=["xx"])
    assert all(0 <= summary(answer, name) <= 1 for name in answer["attributeScores"])
    assert summary(answer, "TOXICITY_EXPERIMENTAL") == summary(answer)


def test_an_attribute_that_is_unmeasured_in_the_language_gets_no_number(lenient):
    def answered(text, **more):
        return list(analyze(lenient, text, "TOXICITY", "THREAT", **more)["attributeScores"])

    assert answered(RUDE, languages=["hi"]) == ["TOXICITY", "THREAT"]
    assert answered(HINDI, languages=["en"]) == ["TOXICITY"]
    assert answered("😀", languages=["en"]) == ["TOXICITY", "THREAT"]
    assert analyze(lenient, HINDI, "THREAT")["error"]["message"].endswith("languages: hi")


def test_a_text_in_no_language_gets_only_toxicity(lenient):
    assert list(analyze(lenient, "😀", "TOXICITY", "THREAT")["attributeScores"]) == ["TOXICITY"]


def test_a_label_has_its_own_map(lenient):
    answer = analyze(lenient, RUDE, "TOXICITY", "THREAT")
    assert 0.4 <= summary(answer, "THREAT") <= 0.41 and summary(answer) > 0.8


BOTH = {"entries": [{"text": "a"}], "articleAndParentComment": {"article": {"text": "b"}}}


@pytest.mark.parametrize(
    ("sent", "kind", "message"),
    [
        ({}, "COMMENT_EMPTY", "Comment must be non-empty."),
        (body("é" * 600_000), "COMMENT_TOO_LONG", "Value (1200000) exceeded limit (1048576)."),
        (body(requestedAttributes={}), "NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes"),
        (body(RUDE, "NOPE"), "INVALID_REQUEST", "Unknown requested attribute: NOPE"),
        (
            body(requestedAttributes={"THREAT": {"scoreType": "RAW"}}),
            "INVALID_REQUEST",
            "Requested score type RAW is not supported by attribute THREAT",
        ),
        (body(comment={"text": "a", "type": "HTML"}), "INVALID_REQUEST", "only 'PLAIN_TEXT'"),
        (body(comment={"text": "a", "type": "PDF"}), "INVALID_REQUEST", "Unknown text type"),
        (body(context=BOTH), "INVALID_REQUEST", "entries or article_and_parent_comment"),
        (body(comment="hello"), "INVALID_REQUEST", "comment: Input should be an object"),
        (
            body(RUDE, "FLIRTATION", "SPAM"),
            "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
            "Attribute FLIRTATION does not support request languages: en",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_have_perspectives_envelope(server, sent, kind, message):
    response = server.client.post(ANALYZE, json=sent)
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["status"]) == (400, 400, "INVALID_ARGUMENT")
    assert message in error["message"]
    assert error["details"][0]["errorType"] == kind
    assert error["details"][0]["@type"].endswith("/google.commentanalyzer.v1alpha1.Error")


def test_an_attribute_without_a_model_is_left_out_unless_strict(server, strict):
    assert list(analyze(server, RUDE, "SPAM", "TOXICITY")["attributeScores"]) == ["TOXICITY"]
    assert "SPAM does not" in analyze(strict, RUDE, "SPAM", "TOXICITY")["error"]["message"]
    answer = analyze(strict, RUDE, "SPAM", "TOXICITY", dropUnsupportedAttributes=True)
    assert list(answer["attributeScores"]) == ["TOXICITY"]


def test_strict_gives_the_errors_for_language_and_length(strict):
    detail = analyze(strict, RUDE, "THREAT", languages=["en", "nl"])["error"]["details"][0]
    assert detail["languageNotSupportedByAttributeError"] == {
        "attribute": "THREAT",
        "detectedLanguages": ["en"],
        "requestedLanguages": ["en", "nl"],
    }
    assert analyze(strict, DUTCH)["error"]["message"].endswith("request languages: nl")
    assert summary(analyze(strict, RUDE, "THREAT", languages=["en-GB"]), "THREAT") < 0.5
    kept = analyze(strict, HINDI, "TOXICITY", "THREAT", dropUnsupportedAttributes=True)
    assert list(kept["attributeScores"]) == ["TOXICITY"]
    assert "exceeded limit (20480)" in analyze(strict, "a" * 20_481)["error"]["message"]


CORAL_FEEDBACK = {
    "comment": {"text": RUDE},
    "context": {"entries": [{"text": '{"url": "https://news.example/story"}'}]},
    "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}},
    "languages": ["en"],
    "communityId": "Coral:site",
    "clientToken": "comment:7",
}


def test_corals_feedback_needs_a_real_key_on_loopback_too(server, suggestions):
    keys = [None, "anything", server.key(score_only=True), server.key("coral")]
    responses = [server.client.post(SUGGEST, params={"key": k}, json=CORAL_FEEDBACK) for k in keys]
    assert [response.status_code for response in responses] == [403, 400, 403, 200]
    assert responses[-1].json() == {
        "clientToken": "comment:7",
        "detectedLanguages": ["en"],
        "requestedLanguages": ["en"],
    }
    [(sent, key)] = suggestions
    assert (sent.text, sent.scores, sent.token) == (RUDE, {"abusive": 0}, "comment:7")
    assert key.name == "coral"


def test_suggestions_come_in_batches_and_are_checked(server, suggestions):
    span = {"begin": 0, "end": 3, "score": {"value": 0.7}}
    scores = {
        "spans": {"IDENTITY_ATTACK": {"span_scores": [span]}, "SPAM": {"spanScores": [span]}},
        "nothing": {"TOXICITY": {}},
        "no value": {"TOXICITY": {"summaryScore": {}}},
        "too high": {"TOXICITY": {"summaryScore": {"value": 2}}},
        "no end": {"TOXICITY": {"spanScores": [span | {"end": None}]}},
        "none": {},
    }
    with google_client(server, server.key()) as client:
        calls = {
            name: client.comments().suggestscore(body=CORAL_FEEDBACK | {"attributeScores": own})
            for name, own in scores.items()
        }
        _, *refused = run_batch(client, calls).values()
    assert [error.status_code for error in refused] == [400] * 5
    [(sent, _)] = suggestions
    assert sent.scores == {"hate": 0.7}


def test_the_discovery_document_has_googles_schemas_and_the_address_in_use(server):
    host = {"Host": "localhost:1234"}
    document = server.client.get("/$discovery/rest?version=v1alpha1", headers=host).json()
    assert document["rootUrl"] == document["baseUrl"] == "http://localhost:1234/"
    assert len(document["schemas"]) == 11 and "mtlsRootUrl" not in document
    assert document["schemas"]["AttributeScores"]["properties"]["spanScores"] == {
        "type": "array",
        "items": {"$ref": "SpanScore"},
    }
    assert server.client.get("/$discovery/rest?version=v2").status_code == 404


@pytest.mark.parametrize("name", ["general", "open"])
def test_a_bundled_models_map_rises_from_0_to_1(name):
    manifest = Folder(name).manifest
    for knots in (manifest.perspective_scale, *manifest.perspective_label_scales.values()):
        assert (np.diff(knots, axis=0) > 0).all()
        assert [knots[0], knots[-1]] == [[0, 0], [1, 1]]


def test_scores_pass_through_the_map(server):
    raw = Detector().check("that is a silly idea").scores["abusive"]
    mapped = np.interp(raw, *zip(*Folder("general").manifest.perspective_scale, strict=True))
    assert summary(analyze(server, "that is a silly idea")) == pytest.approx(mapped) != raw


def test_a_users_labels_answer_by_name_and_a_bundled_model_fills_in():
    model = load_model("general")
    names = ["bad", "obscene", "spam", "Identity hate", "off-topic", "sexual"]
    names += [*"abcdefgh"[: len(model.manifest.outputs) - len(names) - 1], "untrained"]
    manifest = replace(
        model.manifest,
        name="mine",
        outputs=names,
        main_label="bad",
        always=names[:-1],
        measured={},
        routings={},
        perspective_scale=[],
    )
    attributes = Attributes(model.with_manifest(manifest))
    found = {
        name: (source.detector.model.manifest.name, source.label)
        for name in [*PRODUCTION, "SPAM", "OFF_TOPIC", "UNTRAINED", *HELM]
        if (source := attributes.find(name))
    }
    assert found == {
        "TOXICITY": ("mine", "bad"),
        "PROFANITY": ("mine", "obscene"),
        "IDENTITY_ATTACK": ("mine", "Identity hate"),
        "SPAM": ("mine", "spam"),
        "OFF_TOPIC": ("mine", "off-topic"),
        "SEXUALLY_EXPLICIT": ("mine", "sexual"),
        "SEVERE_TOXICITY": ("open", "severe"),
        "INSULT": ("open", "insult"),
        "THREAT": ("open", "threat"),
    }
    assert attributes.find("SPAM").scaled([0.3]) == [0.3]
