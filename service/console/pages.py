"""Routes of the pages."""

from fastapi import APIRouter
from starlette.responses import RedirectResponse

router = APIRouter(include_in_schema=False)


@router.get("/")
async def get_front_page() -> RedirectResponse:
    return RedirectResponse("docs")


@router.get("/docs")
async def get_reference() -> RedirectResponse:
    return RedirectResponse("openapi.json")
