"""What FastAPI gives to, and checks for, several routes."""

from typing import Annotated

from fastapi import Depends, Path, Request

from models.names import quote
from service.api.parameters import parse_fields
from service.api.services import Services
from service.errors import InvalidRequestError
from service.registry.names import NAME_PATTERN, check_name


async def _get_services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _get_model_name(
    name: Annotated[str, Path(json_schema_extra={"pattern": NAME_PATTERN}, examples=["price"])],
) -> str:
    return check_name(name)


async def _refuse_query(request: Request) -> None:
    for name in parse_fields(request.scope["query_string"]):
        raise InvalidRequestError(
            f"This route takes no query, so {quote(name)} can't apply. /docs lists what it takes."
        )


NO_QUERY = [Depends(_refuse_query)]
"""For the `dependencies` of a route without one, so that `DELETE /models/m?version=1` deletes nothing."""

Injected = Annotated[Services, Depends(_get_services)]
ModelName = Annotated[str, Depends(_get_model_name)]
