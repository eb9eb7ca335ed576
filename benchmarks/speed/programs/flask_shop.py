"""Shoppers use a Flask JSON API (routing, signed sessions, error handlers) via the test client."""

import hashlib
import random
from collections.abc import Iterator
from typing import Any

from flask import Blueprint, Flask, Response, abort, g, jsonify, request, session, url_for
from flask.testing import FlaskClient
from werkzeug.exceptions import HTTPException

SHOPPERS = 170
CATEGORIES = ["tools", "garden", "kitchen", "books", "toys"]


def create_app(catalog: dict[int, dict[str, Any]]) -> Flask:
    app = Flask("shop")
    app.secret_key = "benchmark"
    api = Blueprint("api", __name__, url_prefix="/api/v1")
    orders = []

    @app.before_request
    def identify() -> None:
        g.user = request.headers.get("X-User", "anonymous")

    @app.after_request
    def stamp(response: Response) -> Response:
        response.headers["X-Served-For"] = g.user
        return response

    @app.errorhandler(400)
    @app.errorhandler(404)
    def problem(error: HTTPException) -> Any:
        return jsonify(error=error.name, path=request.path), error.code

    @api.get("/products")
    def search() -> Any:
        limit = request.args.get("max_cents", 10_000, type=int)
        category = request.args["category"]
        hits = [p for p in catalog.values() if p["category"] == category and p["cents"] <= limit]
        hits.sort(key=lambda p: (p["cents"], p["id"]))
        page = [{**p, "href": url_for(".product", product_id=p["id"])} for p in hits[:8]]
        return {"total": len(hits), "items": page}

    @api.get("/products/<int:product_id>")
    def product(product_id: int) -> Any:
        return catalog.get(product_id) or abort(404)

    @api.post("/cart")
    def add_to_cart() -> Any:
        line = request.get_json()
        if line["id"] not in catalog or line["quantity"] < 1:
            abort(400)
        session["cart"] = [*session.get("cart", []), line]
        return {"lines": len(session["cart"])}, 201

    @api.post("/checkout")
    def checkout() -> Any:
        cart = session.pop("cart", None) or abort(400)
        cents = sum(catalog[line["id"]]["cents"] * line["quantity"] for line in cart)
        orders.append({"user": g.user, "cents": cents, "city": request.form["city"]})
        return {"order": len(orders), **orders[-1]}

    app.register_blueprint(api)
    return app


def visit(client: FlaskClient, rng: random.Random, user: str) -> Iterator[Any]:
    headers = {"X-User": user}
    for _ in range(4):
        query = {"category": rng.choice(CATEGORIES), "max_cents": rng.randrange(500, 9000)}
        yield client.get("/api/v1/products", query_string=query, headers=headers)
        product_id = rng.randrange(220)
        yield client.get(f"/api/v1/products/{product_id}", headers=headers)
        line = {"id": product_id, "quantity": rng.randrange(5)}
        yield client.post("/api/v1/cart", json=line, headers=headers)
    form = {"city": rng.choice(["Zürich", "Lagos", "São Paulo", "東京"])}
    yield client.post("/api/v1/checkout", data=form, headers=headers)


def main() -> None:
    rng = random.Random(1)
    catalog = {
        i: {"id": i, "name": f"Item {i}", "category": rng.choice(CATEGORIES), "cents": rng.randrange(99, 9999)}
        for i in range(200)
    }
    app = create_app(catalog)
    digest = hashlib.sha256()
    for shopper in range(SHOPPERS):
        for response in visit(app.test_client(), rng, f"user{shopper}"):
            digest.update(f"{response.status} {response.headers['X-Served-For']}".encode())
            digest.update(response.data)
    print(digest.hexdigest()[:16])


if __name__ == "__main__":
    main()
