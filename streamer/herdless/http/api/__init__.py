"""The routes under /v1. Each is declared once, by a typed function, from which parsing and OpenAPI follow."""

from herdless.http.api import browsing, items, lists, moderation, recommending, site, users

ROUTES = (
    items.score,
    items.scores,
    items.forecast,
    items.history,
    recommending.similar,
    recommending.for_user,
    recommending.for_visitor,
    users.statistics,
    lists.top,
    lists.search,
    moderation.alerts,
    moderation.campaign,
    moderation.verdicts,
    browsing.categories,
    browsing.example_users,
    site.models,
    site.status,
)
