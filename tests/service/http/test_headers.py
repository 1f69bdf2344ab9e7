import pytest

from tests.support.calls import fault

NPY, JSON = "application/x-npy", "application/json"


def gram(client, header, lines, **fields):
    return client.post("/gram", json={"rows": ["a"], **fields}, headers=[(header, line) for line in lines])


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (["respond-async", "wait=10"], 202),
        (["wait=10", "handling=strict, Respond-Async; x=1"], 202),
        (["no-respond-async"], 200),
        (['note="a, respond-async, b"'], 200),
    ],
)
def test_every_preference_is_read_as_a_whole(client, lines, status):
    assert gram(client, "Prefer", lines).status_code == status


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"{NPY};q=0"], JSON),
        ([f"{NPY} ; Q=0.000, */*"], JSON),
        ([f"{NPY};q=0.5, {JSON}"], JSON),
        ([f"{NPY}, {JSON};q=0.5"], NPY),
        ([f"{JSON}, {NPY}"], NPY),
        ([f"{JSON};q=0, application/*"], NPY),
        (["text/html", NPY.upper()], NPY),
        ([f"{NPY};q=much"], NPY),
        (["*/*"], JSON),
        (["text/html"], JSON),
    ],
)
def test_the_format_with_the_higher_weight_is_sent(client, lines, expected):
    assert gram(client, "Accept", lines).headers["content-type"] == expected


def test_neighbours_come_as_json_to_a_client_that_takes_it(client):
    assert "neighbors" in gram(client, "Accept", [f"{NPY}, {JSON};q=0.1"], top_k=1).json()
    assert fault(gram(client, "Accept", [NPY], top_k=1))[0] == "/top_k"


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/docs",
        "/readyz",
        "/models/demo",
        "/models/demo/file",
        "/models/nobody",
        "/collections/demo/file",
    ],
)
def test_head_is_get_without_the_body(client, path):
    head, get = client.head(path), client.get(path)  # on one connection, where a stray body would show
    assert (head.status_code, head.content) == (get.status_code, b"")
    assert all(head.headers[name] == get.headers[name] for name in ("content-type", "content-length"))


def test_head_is_counted_as_itself_and_computes_nothing(server, client):
    assert client.head("/gram").headers["allow"] == "POST"
    before = server.metric("hdag_requests_total", method="HEAD", route="/livez", status=200)
    client.head("/livez")
    assert server.metric("hdag_requests_total", method="HEAD", route="/livez", status=200) == before + 1
