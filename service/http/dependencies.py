"""How a plain route gets the service."""

from typing import Annotated

from fastapi import Depends, Request

from service.state import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _service_with_demo(request: Request) -> Service:
    service = await _service(request)
    await service.has_demo.wait()
    return service


TheService = Annotated[Service, Depends(_service)]
TheServiceWithDemo = Annotated[Service, Depends(_service_with_demo)]
