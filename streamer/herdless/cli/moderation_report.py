"""What `herdless moderate` prints."""

from herdless.admin.moderation.cases import Case
from herdless.admin.moderation.queue import Queue
from herdless.admin.moderation.verdicts import SentVerdict
from herdless.pages.campaigns import CurrentAlert
from herdless.terminal.printing import print_table, printable


def print_queue(queue: Queue) -> None:
    if not queue.alerts:
        print(f"There are no such campaigns, and {queue.open:,} await a verdict.")
        return
    _print_alerts(queue.alerts)
    print(f"\n{len(queue.alerts):,} of {queue.total:,}. `herdless moderate ITEM` shows a campaign's raters.")


def print_case(case: Case) -> None:
    _print_alerts([case.alert])
    print()
    rows = [
        (
            each.user_id,
            each.rating,
            each.timestamp,
            "no" if each.earlier_ratings else "yes",
            each.ratings,
            each.other_campaigns,
        )
        for each in case.ratings
    ]
    print_table(["User", "Rating", "Time", "Their first", "Their ratings", "Other campaigns"], rows)
    print(f"\n{len(rows):,} of {case.alert.count:,} ratings. To decide, add --verdict fake or --verdict genuine.")


def print_verdict(alert: CurrentAlert, sent: SentVerdict) -> None:
    print(f"Sent: {sent.verdict}, for {alert.count:,} ratings of {printable(sent.item_id)} from {sent.start}.")
    if sent.verdict != "undo":
        score = alert.score_without if sent.verdict == "fake" else alert.score_with
        print(f"Once a worker has read it, the score goes from {alert.score:.2f} to {score:.2f}.")


def _print_alerts(alerts: list[CurrentAlert]) -> None:
    print_table(
        ["Item", "Start", "Ratings", "Mean", "Newcomers", "Score", "If genuine", "If fake", "Verdict"],
        [
            (
                a.item_id,
                a.start,
                a.count,
                a.mean,
                a.newcomers,
                a.score,
                a.score_with,
                a.score_without,
                a.verdict or "open",
            )
            for a in alerts
        ],
    )
