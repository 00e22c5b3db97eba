"""What the old tables know and the new ones do not. The new may know more, or have a later word on the same thing."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from herdless.engine.facts.descriptions import STATEMENTS, Descriptions
from herdless.engine.facts.rules import NEVER, Facts, code_of, is_about_rating, is_choice, is_rating, time_of
from herdless.engine.facts.users import Users
from herdless.engine.ordering import mix, order_by, run_starts
from herdless.events.batches import Erasures
from herdless.events.texts import Texts
from herdless.settings.scale import Scale
from herdless.tables.reader import TableReader
from herdless.worker.building.builder import Builder
from herdless_models.arrays import Bools, Floats, Keys


async def compare(old: TableReader, builder: Builder, say: Callable[[str], None]) -> Counter[str]:
    """How much is missing, by what it is. An erasure never is: the new tables take it from the old.

    The old tables move on meanwhile. So a page that seems to lack something is compared again, once the new tables have
    read all that the page can have come from.
    """
    new, missing, done = builder.tables, Counter[str](), 0
    for page in old.scan_users():
        say(f"comparing, {done:,} users so far")
        users, done = old.whole(page), done + len(page.keys)
        rivals = new.whole(new.users(users.keys))
        unerased = np.flatnonzero(users.erased_until > rivals.erased_until)
        if len(unerased) or missing_facts(users, old.scale, rivals, new.scale):
            await builder.load(
                Erasures(Texts.absent(len(unerased)), users.keys[unerased], users.erased_until[unerased])
            )
            await builder.catch_up()
            missing += missing_facts(users, old.scale, new.whole(new.users(users.keys)), new.scale)
    say("comparing the items")
    for about in old.scan_descriptions():
        if missing_statements(about, new.descriptions(np.sort(about.keys))):
            await builder.catch_up()
            missing += missing_statements(about, new.descriptions(np.sort(about.keys)))
    return missing


def missing_facts(old: Users, old_scale: Scale, new: Users, new_scale: Scale) -> Counter[str]:
    """Of the same users in both: the subjects on which the old keep a fact that would win, and to another effect."""
    facts = Facts.concatenate([old.facts, new.facts])
    subject, is_old = _subjects(facts), np.arange(len(facts)) < len(old.facts)
    _, slot = np.unique(mix(facts.owner.astype(np.uint64), facts.identity.astype(np.uint64)), return_inverse=True)
    code = code_of(facts.stamp)
    # Levels are ranked by their ratings, which mean the same on both scales.
    _, ranks = np.unique(np.append(_ratings(old_scale), _ratings(new_scale)), return_inverse=True)
    rank = np.where(is_old, ranks[:256][code], ranks[256:][code])
    order = order_by(slot, facts.details.revision, time_of(facts.stamp), rank, (~is_old).view(np.uint8))
    last = order[np.roll(run_starts(slot[order]), -1)]
    last = last[is_old[last] & (time_of(facts.stamp[last]) > new.erased_until[facts.owner[last]])]
    if not len(last):
        return Counter()
    last = last[np.unique(subject[last], return_index=True)[1]]
    before, after = _effects(old, old_scale, subject[last]), _effects(new, new_scale, subject[last])
    stamp = facts.stamp[last[before != after]]
    rating, about_rating, choice = is_rating(stamp), is_about_rating(stamp), is_choice(stamp)
    sorts = {"ratings": rating, "withdrawals": about_rating & ~rating, "choices": choice}
    return _counted(sorts | {"impressions": ~about_rating & ~choice})


def missing_statements(old: Descriptions, new: Descriptions) -> Counter[str]:
    """The category that a rating or choice gave is left out, as it is missing only if that event is."""
    alone = Descriptions.merged([new, Descriptions(old.name, np.full(len(old), -NEVER))])
    both = Descriptions.merged([new, old])
    said = [name for name in STATEMENTS if name != "named"]
    listing = np.any([getattr(both, name).keys != getattr(alone, name).keys for name in said], axis=0)
    return _counted({"catalogue entries": listing, "items' verdicts": both.judged.keys != alone.judged.keys})


def _subjects(facts: Facts) -> Keys:
    """Facts have one subject if they are about one user's rating of one item, or are the same event."""
    subject = np.where(is_about_rating(facts.stamp), facts.item, facts.identity)
    return mix(facts.owner.astype(np.uint64), subject.astype(np.uint64))


def _effects(users: Users, scale: Scale, subjects: Keys) -> Floats:
    """For each subject the rating that stands, infinity for another event that does, and minus infinity for none."""
    facts = users.standing()
    effects = dict(zip(_subjects(facts).tolist(), _ratings(scale)[code_of(facts.stamp)].tolist(), strict=True))
    return np.array([effects.get(subject, -np.inf) for subject in subjects.tolist()])


def _ratings(scale: Scale) -> Floats:
    """By code. Infinity for one that is no level."""
    return np.append(scale.values, np.full(256 - scale.levels, np.inf))


def _counted(rows: dict[str, Bools]) -> Counter[str]:
    return +Counter({name: int(np.count_nonzero(which)) for name, which in rows.items()})
