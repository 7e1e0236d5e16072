"""A multi-label head on embedding vectors. Start a server, then run: python examples/tagging.py"""

import numpy as np

from fitserve import Client

TOPICS = np.array(["billing", "delivery", "login", "refund"])
SIZE = 64

random = np.random.default_rng(0)
directions = random.normal(size=(len(TOPICS), SIZE))


def make_tickets(count: int) -> list[dict[str, object]]:
    """Made up: each topic pulls the vector its own way. A real one would come from a text encoder."""
    has_topic = random.random((count, len(TOPICS))) < 0.3
    vectors = has_topic @ directions + 1.5 * random.normal(size=(count, SIZE))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return [
        {"embedding": vector, "topics": TOPICS[own]} for vector, own in zip(vectors, has_topic, strict=True)
    ]


with Client() as client:
    version = client.train("topics", make_tickets(3000), target="topics", threshold="f1")
    print(f"A {version['type']} model, with alpha {version['options']['alpha']:g} chosen by validation")

    new = make_tickets(1000)
    for ticket, answer in zip(new[:5], client.predict("topics", new[:5])["predictions"], strict=True):
        print(f"  {ticket['topics'].tolist()} was given {answer['labels']}")

    print(f"F1 on new tickets: {client.evaluate('topics', new)['metrics']['f1_micro']:.3f}")
