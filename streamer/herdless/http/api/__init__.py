"""The routes under /v1. Each is declared once, by a typed function, from which parsing and OpenAPI follow."""

from herdless.http.api import browsing, items, lists, moderation, site, users

ROUTES = (
    items.score,
    items.forecast,
    items.history,
    users.recommendations,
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
