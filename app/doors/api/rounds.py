from fastapi import APIRouter

router = APIRouter(tags=["Test rounds"])
