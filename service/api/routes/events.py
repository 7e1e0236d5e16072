"""The route of the audit trail."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from service.api.dependencies import Injected
from service.api.parameters import PREFIX, Searched
from service.keys import KEY_NAME_PATTERN
from service.registry.events import Event, EventKind, page_events
from service.registry.moments import Moment
from service.registry.names import ID_PATTERN, NAME_PATTERN
from service.registry.paging import Page

router = APIRouter(prefix=PREFIX, tags=["events"])


class EventsQuery(Searched):
    model: str | None = Field(default=None, pattern=NAME_PATTERN, description="It need not exist any more.")
    version: int | None = Field(default=None, ge=1, lt=2**31, description="A number.")
    alias: str | None = Field(default=None, pattern=NAME_PATTERN)
    dataset: str | None = Field(default=None, pattern=ID_PATTERN)
    kind: EventKind | None = None
    actor: str | None = Field(default=None, pattern=KEY_NAME_PATTERN, description="A key's name.")
    since: Moment | None = Field(default=None, description="From this time on; UTC unless it has a zone.")
    until: Moment | None = Field(default=None, description="Before this time.")


@router.get("/events")
def list_events(query: Annotated[EventsQuery, Query()], services: Injected) -> Page[Event]:
    """Who changed what, newest first. Nothing changes or deletes an event."""
    with services.catalog.read() as db:
        return page_events(db, query.paging, **query.model_dump(exclude=set(Searched.model_fields)))
