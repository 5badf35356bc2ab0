"""What a report rests on: who judged the posts, what counts as an attack, and the error rate."""

from comity.analytics.posts import Posts
from comity.analytics.preparing.error_rates import ErrorRate
from comity.wording import counted, setting


def basis(posts: Posts) -> list[str]:
    if posts.source == "labels":
        return [_own_labels(posts)]
    judge = (
        "The scores that came with the posts judged them. The file does not name their model:"
        f" {setting('model')} scores them again with one that is known."
    )
    if posts.model:
        judge = f"The model {posts.model} judged the posts. {posts.terms}"
    return [judge, _counted(posts), _errors(posts.error_rate)]


def _own_labels(posts: Posts) -> str:
    rule = (
        "Every one of those counts as an attack, though some may be about someone absent, a group"
        " or nobody."
    )
    if posts.frame["by_personal"].any():
        rule = "Those labelled “personal” count as attacks."
    return f"Your own labels say which posts are abusive. {rule} Their error rate is not known."


def _counted(posts: Posts) -> str:
    by_personal = posts.frame["by_personal"]
    rule = "An attack is a flagged post that the model reads as aimed at the person spoken to."
    wider = (
        "no score for attacks on the person spoken to (the label “personal”). So any flagged post"
        " that scores as an insult or a threat counts as an attack or, without those scores, any"
        " that scores as abusive. Many such posts are about someone absent, a group or nobody."
    )
    if not by_personal.any():
        return f"The posts have {wider}"
    lacking = posts.frame.filter("attack", ~by_personal).height
    return f"{rule} For {counted(lacking, 'attack')}, there was {wider}" if lacking else rule


def _errors(rate: ErrorRate | None) -> str:
    if rate is None or not rate.counted:
        return (
            "Its error rate on attacks has not been measured. Attacks are rare, so even a good"
            " model is wrong about many of those that it counts."
        )
    return (
        f"Its error rate was measured at the effort {rate.effort}, on {rate.replies:,} English"
        f" replies from Reddit that it never trained on. Annotators did not confirm"
        f" {1 - rate.confirmed / rate.counted:.0%} of the {rate.counted:,} attacks that it counted,"
        f" and it missed {1 - rate.confirmed / rate.marked:.0%} of the {rate.marked:,} that they"
        " marked. Other communities and languages will differ."
    )
