"""Routes that take a version out of a server, and into one."""

from fastapi import APIRouter

router = APIRouter(tags=["models"])
