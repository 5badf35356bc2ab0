"""A FastAPI application that does nothing, which shows what serving alone costs."""

from fastapi import FastAPI

app = FastAPI()


@app.post("/v1/check")
async def nothing() -> None:
    pass
