"""Routes about the deployment as a whole."""

import heapq
from typing import Annotated

import msgspec
from msgspec import Meta

from herdless.engine.scoring.findings import Conclusion, conclude
from herdless.engine.scoring.model_set import ModelSet
from herdless.http.api.route import Name, Query, Sources, route
from herdless.http.categories import require_category
from herdless.http.session import Session
from herdless.http.traffic import Sample
from herdless.pages.evidence import ExplainedModel, explained
from herdless.settings.flags import connection_flags
from herdless.tables.control import Heartbeat


class ModelsQuery(Query, frozen=True):
    category: Annotated[Name | None, Meta(description="Only this category's.")] = None
    count: Annotated[int, Meta(ge=1, le=1000, description="The most models to give.")] = 100


class Models(msgspec.Struct):
    """The largest categories first, out of `total`."""

    models: list[ExplainedModel]
    total: int


class SiteStatus(msgspec.Struct):
    """`levels` are the ratings on the scale, and `traffic` covers the last five minutes, oldest first.

    It is `fitted` once the models have seen most of its events, and every score has been brought up to them.
    `flags` point a command at this deployment.
    """

    levels: list[float]
    model: str
    items: int
    users: int
    workers: list[Heartbeat]
    fitted: bool
    refit_failure: str | None
    traffic: list[Sample]
    flags: str
    herding: Conclusion


@route("/v1/models")
async def models(sources: Sources, query: ModelsQuery) -> Models:
    """Each category's θ, f, prior and evidence of herding."""
    await require_category(sources.backend, query.category)

    def answer(session: Session) -> Models:
        held = session.view.models
        names = [name for name in sorted(held.categories) if query.category in (None, name)]
        sizes = {name: 0 if held.of(name).pooled else held.of(name).model.ratings_used for name in names}
        largest = heapq.nlargest(query.count, names, key=sizes.__getitem__)
        chosen = ModelSet(held.pooled, {name: held.categories[name] for name in largest})
        records = explained(chosen, session.tables.scale, session.view.fit.record_version)
        return Models(sorted(records, key=lambda model: -sizes[model.category]), len(names))

    return await sources.backend.slow(answer)


@route("/v1/status")
async def status(sources: Sources, query: Query) -> SiteStatus:
    """The scale, the workers, and the whole site's throughput, lag and dead letters."""

    def answer(session: Session) -> SiteStatus:
        tables, view = session.tables, session.view
        return SiteStatus(
            levels=tables.scale.values,
            model=view.models.pooled.model.name,
            items=tables.sizes("items", "about"),
            users=tables.sizes("users", "facts"),
            workers=tables.control.heartbeats(),
            fitted=bool(view.ready_version and view.models.categories) and 2 * view.fit.events >= view.states.events,
            refit_failure=view.fit.failure,
            traffic=list(session.traffic.samples),
            flags=connection_flags(sources.backend.settings.connection),
            herding=conclude(view.models.pooled.model, tables.scale),
        )

    return await sources.backend.quick(answer)
