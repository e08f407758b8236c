"""The messages of the sample captures, as ProtoJSON. The data is made up, and seeded."""

import base64
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

Json = dict[str, Any]

START = datetime(2026, 3, 2, 8, tzinfo=UTC)
CITIES = [("Lisbon", "PT"), ("Zürich", "CH"), ("Kraków", "PL"), ("大阪", "JP"), ("Austin", "US")]
PRICES = {"KETTLE-1L": 3490, "MUG-BLUE": 890, "TEA-SENCHA": 1250, "FILTER-100": 420, "SCALE": 2799}
OPERATIONS = {
    "storefront": ["GET /cart", "GET /product", "POST /checkout"],
    "payments": ["authorize", "capture"],
    "inventory": ["SELECT stock", "reserve"],
}


def moment(seconds: float) -> str:
    return (START + timedelta(seconds=seconds)).isoformat()


def random_bytes(random: Random, size: int) -> str:
    return base64.b64encode(random.randbytes(size)).decode()


def order(random: Random, index: int) -> Json:
    city, country = random.choice(CITIES)
    skus = random.sample(sorted(PRICES), random.randint(1, 3))
    quantities = {sku: random.randint(1, 4) for sku in skus}
    message: Json = {
        "id": 1001 + index,
        "placedAt": moment(index * 90 + random.randrange(90_000) / 1000),
        "status": random.choices(["PLACED", "PAID", "SHIPPED", "CANCELLED"], [2, 4, 6, 1])[0],
        "customer": {
            "id": f"c-{random.randrange(10_000):04}",
            "address": {"city": city, "country": country},
        },
        "items": [
            {"sku": sku, "quantity": count, "priceCents": PRICES[sku]}
            for sku, count in quantities.items()
        ],
        "totalCents": sum(PRICES[sku] * count for sku, count in quantities.items()),
        "labels": {"channel": random.choice(["web", "app"])},
    }
    if random.random() < 0.2:
        message["coupon"] = random.choice(["SPRING10", "WELCOME"])
    if random.random() < 0.15:
        message["labels"]["gift"] = "yes"
    if message["status"] == "PLACED":
        return message
    if random.random() < 0.2:
        return message | {"voucher": f"V-{random.randrange(10**6):06}"}
    network = random.choice(["visa", "mastercard"])
    return message | {"card": {"network": network, "fingerprint": random_bytes(random, 8)}}


def feed(random: Random, index: int) -> Json:
    header = {"operator": "city-bus", "timestamp": int(START.timestamp()) + 30 * index}
    return {"header": header, "vehicles": [vehicle(random, n) for n in range(25)]}


def vehicle(random: Random, index: int) -> Json:
    message: Json = {"id": f"bus-{index:02}"}
    if random.random() < 0.2:
        return message | {"motion": "PARKED", "[fleet.depot]": random.choice(["north", "harbour"])}
    message["route"] = random.choice(["12", "28", "N7"])
    message["position"] = {
        "latitude": round(random.uniform(38.7, 38.8), 4),
        "longitude": round(random.uniform(-9.2, -9.1), 4),
        "speed": random.randrange(30) / 2,
    }
    message["delaySeconds"] = [random.randint(-60, 400) for _ in range(random.randrange(5))]
    if random.random() < 0.3:
        message |= {"motion": "AT_STOP", "seats": 62}
    if random.random() < 0.4:
        message["[fleet.battery]"] = {"charge": round(random.random(), 2), "charging": False}
    return message


def batch(random: Random, index: int) -> Json:
    trace_id = random_bytes(random, 16)
    processes = []
    parent = None
    for service, operations in OPERATIONS.items():
        spans = [span(random, index, operations) for _ in range(random.randint(1, 4))]
        for each in spans:
            each |= {"traceId": trace_id, "parentId": parent}
            parent = each["spanId"]
        host = {"key": "host", "value": {"text": f"{service}-{random.randrange(3)}"}}
        processes.append({"resource": {"service": service, "attributes": [host]}, "spans": spans})
    return {"collector": f"collector-{index % 2}", "processes": processes}


def span(random: Random, second: int, operations: list[str]) -> Json:
    tags = {"list": {"values": [{"text": "canary"}, {"list": {"values": [{"integer": -1}]}}]}}
    attributes = [
        {"key": "attempt", "value": {"integer": random.randint(1, 3)}},
        {"key": "load", "value": {"real": round(random.random(), 3)}},
        {"key": "tags", "value": tags},
    ]
    return {
        "spanId": random.getrandbits(64),
        "name": random.choice(operations),
        "start": moment(second + random.random()),
        "duration": f"0.{random.randrange(100, 250_000):06}s",
        "attributes": random.sample(attributes, random.randrange(3)),
        "failed": random.random() < 0.1,
    }
