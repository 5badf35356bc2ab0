"""The published worked values, and edge cases, of each method."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from pytest import approx

from comity.analytics import targets
from comity.analytics.attacks import attacks, pile_ons
from comity.analytics.beliefs import beliefs
from comity.analytics.cascades import cascades
from comity.analytics.circles import louvain
from comity.analytics.classifier import author_features, classify, follower_gaps
from comity.analytics.diffusion.blocking import netmelt, netshield
from comity.analytics.diffusion.opinions import opinions
from comity.analytics.diffusion.spread import Spread, influence
from comity.analytics.exposure import after_feed, after_parent, feeds
from comity.analytics.graph import Graph, leading, measures
from comity.analytics.intensity import intensity
from comity.analytics.links import links
from comity.analytics.overview import bursts
from comity.analytics.posts import PostOptions, prepare
from comity.analytics.preparing.inputs import accounts_in
from comity.analytics.report.findings import Evidence
from comity.analytics.roles import roles
from comity.analytics.run import analyse
from comity.analytics.vocabulary import consistency


def labelled(**columns):
    size = len(next(iter(columns.values())))
    table = pl.DataFrame({"text": ["hello"] * size, "bad": [0] * size} | columns)
    return prepare(table, PostOptions(label_columns=["bad"]))


def edges(pairs):
    return pl.DataFrame([tuple(pair) for pair in pairs.split()], ["source", "target"], orient="row")


def spread(follows, weight, seeds, scores, **more):
    return Spread(
        influence(Graph.of(edges(follows)), weight), np.array(seeds), np.array(scores), **more
    )


def test_intensity_and_feed():
    bad = [1] * 5 + [0] * 5 + [1] * 3 + [0] * 3 + [1, 1, 0]
    times = ["2024-01-01"] * 18 + ["2024-01-02"]
    days = intensity(labelled(author=[*"a" * 10, *"b" * 6, *"ccd"], bad=bad, time=times).frame)
    assert days["intensity"].to_list() == [0.5, 0.25, 0, 0]
    assert feeds(days, edges("da db"))["feed"].to_list() == [None, None, None, 0.375]


def test_a_planted_effect_of_the_feed_is_recovered():
    heard, own, noise = np.random.default_rng(0).random((3, 200))
    stars, fans = ([f"{kind}{n}" for n in range(200)] for kind in "sf")
    days = pl.DataFrame(
        {
            "author": stars + fans + fans,
            "window": [date(2024, 1, 1)] * 400 + [date(2024, 1, 2)] * 200,
            "intensity": np.concatenate([heard, own, 0.5 * heard + 0.1 * noise]),
        }
    )
    found = after_feed(days, pl.DataFrame({"source": fans, "target": stars})).row(0, named=True)
    assert found["slope"] == approx(0.5, abs=0.03)
    assert found["p"] < 0.001


def test_answers_to_abuse_compare_each_author_with_themselves():
    bad = [1, 0, *[1, 1, 1, 0] * 2, *[1, 0, 0, 0] * 2]
    parents = [None, None] + [1] * 8 + [2] * 8
    posts = labelled(
        post_id=range(1, 19), parent_id=parents, bad=bad, author=["a"] * 2 + ["b"] * 16
    )
    found = after_parent(posts.frame)
    assert found["rate"].to_list() == [0.75, 0.25]
    assert found["odds_ratio"][0] == approx(9)


@pytest.mark.parametrize(("steps", "expected"), [(2, [1, 0.9375, 0.375]), (5, [1, 0.999, 0.9082])])
def test_degroot_beliefs(steps, expected):
    people = pl.DataFrame(
        {
            "author": [*"abc"],
            "seed": [True, False, False],
            "posts": [2, 4, 5],
            "originals": [2, 1, 1],
        }
    )
    found = beliefs(edges("ba ba ba cb"), people, steps)
    assert found["belief"].to_list() == approx(expected, abs=1e-4)
    assert found["belief_band"].null_count() == 2


def test_cascade_shape():
    trees = cascades(labelled(post_id=[*"012345"], parent_id=[None, *"0011", None]).frame)
    shapes = trees.select("size", "depth", "breadth", "virality").rows()
    assert shapes == [(5, 2, 2, approx(1.8)), (1, 0, 1, None)]


def test_a_repost_comes_from_the_followee_who_shared_first():
    posts = labelled(post_id=[1, 2, 3], repost_of=[None, 1, 1], author=[*"abc"]).frame
    assert (cascades(posts)["depth"][0], cascades(posts, edges("cb"))["depth"][0]) == (1, 2)


def test_flaws_are_counted():
    posts = labelled(
        post_id=[1, 2, 3, 4, 4, 5, 5],
        parent_id=[2, 1, 99, None, None, 5, 5],
        author=["a", "b", "[deleted]", "c", "d", "e", "e"],
    )
    expected = {"repeated rows": 1, "duplicate ids": 1, "missing parents": 1, "cycles": 2}
    assert posts.problems.items() >= (expected | {"deleted authors": 1}).items()
    assert cascades(posts.frame)["size"].sum() == 6


def test_independent_cascade():
    outcome = spread("ba cb ca", 0.5, [0], [1.0, 0, 0]).run(20_000)
    assert outcome.reached.mean() == approx(2.125, abs=0.02)
    for transfer, score in (("cumulative", 2 / 3), ("top", 0.8), ("random", 0.6)):
        outcome = spread("ca cb", 1, [0, 1], [0.8, 0.4, 0], transfer=transfer).run(2000)
        assert outcome.aggression.mean() - 1.2 == approx(score, abs=0.02)


def test_linear_threshold_needs_both_sources():
    for seeds, reached in (([0], 1), ([0, 1], 3)):
        model = spread("ca cb", 0.3, seeds, [1.0, 1, 0], thresholds=np.full(3, 0.5))
        assert model.run(1).reached[0] == reached


def test_blocking_and_countering_a_chain():
    chain = spread("ba cb dc", 1, [0], [1.0, 0, 0, 0])
    plans = {}, {"blocked": [2]}, {"cut": [0]}, {"counters": [3]}
    assert [chain.run(1, **plan).reached[0] for plan in plans] == [4, 2, 1, 3]


def test_netshield_and_netmelt():
    star = Graph.of(edges("ba ca da ea")).undirected
    assert leading(star)[0] == approx(2)
    assert netshield(star, 1).tolist() == [0]
    assert leading(star[1:, 1:])[0] == 0
    assert netmelt(Graph.of(edges("ab bc cb")).linked, 2).min() == 1


def test_opinion_models():
    graph = Graph.of(edges("ab ac"))
    last = opinions(graph, np.array([0, 1, 0.5]), share=0.5)[1].row(0, named=True)
    assert (last["DeGroot"], last["Friedkin-Johnsen"], last["Hegselmann-Krause"]) == (0.5, 0.375, 0)
    assert last["Voter"] == last["Deffuant"] in (1, 0.5)


def test_participant_vocabulary_consistency():
    messages = edges("AB CB AA").with_columns(text=pl.Series(["idiot loser", "hello", "idiot"]))
    people, terms, _ = consistency(messages, ["idiot"], lam=1, bigrams=False)
    assert (people["bully_score"] * 29).to_list() == approx([8, 0, -2], abs=0.01)
    assert people["victim_score"][1] * 29 == approx(6, abs=0.01)
    assert (terms["score"] * 29).to_list() == approx([29, 7, 2], abs=0.01)


def test_roles():
    everyday = ["Lovely morning", "Any news on the trip?", "I cooked rice", "See you at six"]
    texts = {
        "bully": ["@V you idiot", "go away, @v", *everyday],
        "aggressor": ["@v you idiot", *everyday],
        "spammer": ["Buy cheap pills"] * 5,
        "normal": ["gg"] * 5,
        "few": ["@v you idiot"] * 4,
    }
    author, text = zip(*((name, text) for name in texts for text in texts[name]), strict=True)
    posts = labelled(author=author, text=text, bad=["@" in each for each in text]).frame
    found = dict(roles(posts, attacks(links(posts))).select("author", "role").rows())
    assert found == {name: None if name == "few" else name for name in texts}


def test_neither_answering_back_nor_rare_false_alarms_are_bullying():
    posts = labelled(author=[*"aaaabb"], recipient=[*"bbbbaa"], bad=[1] * 6).frame
    assert attacks(links(posts))["repeated"].to_list() == [True, False]
    friends = labelled(author=["a"] * 300, recipient=["b"] * 300, bad=[1, 1] + [0] * 298).frame
    assert not attacks(links(friends), fpr=0.01)["repeated"].any()


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("@USER you stupid @ss", ["parent"]),
        ("@bob is an idiot, and everyone hates him", ["bob"]),
        ("you idiot, watch https://youtube.com/@chef", ["parent"]),
        ('<a href="https://a.example/@bob">@<span>bob</span></a> you idiot', ["parent", "bob"]),
        ("@bob she is an idiot", []),
    ],
)
def test_whom_a_reply_attacks(text, targets):
    posts = labelled(
        text=["hi", text], author=["parent", "a"], post_id=[1, 2], parent_id=["NA", "1"], bad=[0, 1]
    ).frame
    assert links(posts).filter("attack")["target"].to_list() == targets
    assert not cascades(posts)["partial"].any()


@pytest.mark.parametrize("blank", ["NA", "0", "-1"])
def test_a_mark_for_no_original_makes_no_repost(blank):
    posts = labelled(text=["@bo oaf"], author=["al"], repost_of=[blank], bad=[1]).frame
    assert links(posts)["kind", "attack"].rows() == [("mention", True)]


def test_a_missing_recipient_is_nobody():
    assert links(labelled(author=["al"], recipient=["NA"], bad=[1]).frame).is_empty()


def test_a_repost_takes_up_its_author_and_not_those_whom_it_mentions():
    texts = ["@vi oaf", "@vi oaf", "RT @al: @vi oaf", "RT @USER: @vi oaf"]
    posts = labelled(
        text=texts, author=["al", *"bcd"], post_id=[1, 2, 3, 4], repost_of=[None, 1, None, None]
    )
    reposts = links(posts.frame).filter(kind="repost")
    assert reposts["source", "target"].rows() == [("b", "al"), ("c", "al")]


def test_entities_and_links_hold_no_hashtags():
    text = "It&#x27;s at https://a.example/#top or &#x2F;tmp #Tip"
    assert roles(labelled(text=[text], author=["al"]).frame)["hashtags"].to_list() == [1]


def test_features_of_accounts():
    posts = labelled(author=[*"aaaaabbbbb"], text=["lovely"] * 5 + ["awful"] * 5).frame
    assert author_features(posts).sort("author")["sentiment"].sign().to_list() == [1, -1]
    network = measures(Graph.of(edges("ab cb")))
    assert follower_gaps(edges("ab"), network).rows() == [("a", -2)]
    given = {
        "fans": ["1,200", "35"],
        "score": ["0,25", "1"],
        "joined": ["2024-01-01", "2024-01-11"],
    }
    assert accounts_in(pl.DataFrame({"author": [*"ab"]} | given)).row(0) == (
        "a",
        None,
        10,
        1200,
        0.25,
    )


@pytest.mark.parametrize("dated", [True, False])
def test_neighbouring_days_are_one_burst_and_matches_are_not(dated):
    days = [day for day in range(10, 30) for _ in range(20)]
    time = [f"2024-01-{day}" for day in days] if dated else [60] * len(days)
    posts = labelled(time=time, match_id=days, bad=[day in (12, 13) for day in days])
    found = bursts(posts.frame)
    assert found["flagged"].to_list() == ([40] if dated else [20, 20])
    evidence = Evidence(analyse(posts))
    assert {days[post["row"] - 1] for post in evidence.during(found.row(0, named=True))} == {12}


def test_a_pile_on_takes_three_people_close_in_time():
    times = [f"2024-01-{day} 10:00" for day in (10, 10, 10, 11, 15, 19)]
    posts = labelled(author=[*"abcabc"], recipient=[*"vvvwww"], bad=[1] * 6, time=times).frame
    assert pile_ons(links(posts)).select("target", "attackers").rows() == [("v", 3)]


def test_hate_templates_anonymity_and_regions():
    texts = ["I really hate rude people in queues", "I’m so sick of   rude people"]
    texts += ["I hate when people lie", "I don't hate rude people", 'He wrote "I hate fat people"']
    names = ["AnnaK", "xx_wolf", "Ravi", "Ravi", "Ravi"]
    posts = labelled(text=texts, display_name=names, region=[*"NSSSS"]).frame
    said = targets.statements(posts)
    parts = said.select("intensifier", "intent", "target", "category").rows()
    assert parts == [
        ("really", "hate", "rude people", "behaviour"),
        ("so", "sick of", "rude people", "behaviour"),
    ]
    assert targets.hate_targets(said)["context"][0] == "queues"
    assert targets.anonymity(posts, said)["rate"].to_list() == [0.2, 0.5]
    assert targets.hate_regions(posts, said).select("rate", "entropy").rows() == [(1, 1), (0.25, 1)]


def test_a_post_with_two_statements_is_one_post():
    texts = ["I hate rude people and I hate liars", "I hate fat people"]
    posts = labelled(text=texts, anonymous=[True, False]).frame
    said = targets.statements(posts)
    assert targets.hate_categories(said)["posts", "rate"].rows() == [(1, 0.5), (1, 0.5)]
    assert targets.anonymity(posts, said)["posts"].to_list() == [2, 1, 1]


def test_two_triangles_are_two_circles():
    graph = Graph.of(edges("ab bc ca de ef fd cd"))
    circle = louvain(graph)["circle"].to_list()
    assert circle[:3] == [circle[0]] * 3 != circle[3:] == [circle[3]] * 3
    assert measures(graph)["clustering"].to_list() == approx([1, 1, 1 / 3, 1 / 3, 1, 1])


def test_the_classifier_learns_roles_for_unlabelled_accounts():
    people = pl.DataFrame(
        {
            "author": [f"u{n}" for n in range(42)],
            "label": ["spammer", "normal"] * 20 + [None, None],
            "links": [9, 0] * 21,
        }
    )
    learnt = classify(people)
    assert learnt.people["predicted_role"][-2:].to_list() == ["spammer", "normal"]
    assert learnt.quality["auc"].to_list() == [1, 1]
