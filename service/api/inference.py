"""Routes of the Open Inference Protocol and of KServe V1."""

from fastapi import APIRouter

router = APIRouter(tags=["inference protocols"])
