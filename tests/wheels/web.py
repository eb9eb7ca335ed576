import asyncio
import socket

import aiohttp
import fastapi
import pydantic
import uvicorn
import uvloop
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

key = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
app = fastapi.FastAPI()


class Order(pydantic.BaseModel):
    item: str
    count: int = pydantic.Field(gt=0)


@app.post("/orders/{number}")
def place(number: int, order: Order):
    return {"number": number, "signature": key.sign(order.model_dump_json().encode()).hex()[:16]}


async def main():
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", http="httptools"))
    serving = asyncio.create_task(server.serve([listener]))
    async with aiohttp.ClientSession(f"http://127.0.0.1:{listener.getsockname()[1]}") as session:
        for count in [3, 0]:
            async with session.post("/orders/12", json={"item": "tea", "count": count}) as response:
                print(response.status, await response.json())
    server.should_exit = True
    await serving


uvloop.run(main())
cipher = AESGCM(bytes(16))
print(cipher.decrypt(bytes(12), cipher.encrypt(bytes(12), b"secret", None), None))
