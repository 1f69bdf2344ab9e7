import signal
import struct
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from hdag_core import kernel_from_spec
from service.settings import Settings
from tests.support.calls import ASYNC, job_when, trec
from tests.support.outside import program
from tests.support.servers import RedisServer, Server, free_port, refusal_to_start, until

TEXTS = [f"who wrote book {i} of part {i % 3}" for i in range(12)]
LONG_TEXTS = [" ".join(TEXTS[i:] * 12) for i in range(3)]  # whose self-kernels are worth a lookup


@pytest.fixture(scope="module")
def redis():
    with RedisServer(program("redis-server")) as running:
        yield running


@pytest.fixture(scope="module")
def cached(tmp_path_factory, redis):
    with Server(tmp_path_factory.mktemp("cached"), redis_url=redis.url, cache_seconds=1000) as server:
        yield server


def cache_is(server, state):
    return until(lambda: server.client.get("/info").json()["cache"] == state)


def stored_keys(redis, count):
    """They are written after the reply."""
    until(lambda: len(redis.client.keys("hdag:self:?*")) >= count)
    return redis.client.keys("hdag:self:?*")


def test_values_are_keyed_by_content_and_settings_and_expire(cached, redis):
    def compare(a, **kernel):
        cached.client.post("/kernel", json={"a": a, "b": a, "kernel": {"type": "hdag", **kernel}})

    cache_is(cached, "redis")
    redis.client.flushall()
    nodes = [{"id": 1, "attributes": ["a"]}, {"id": 2, "attributes": ["b"]}]
    compare({"nodes": nodes})
    [key] = stored_keys(redis, 1)
    assert 0 < redis.client.ttl(key) <= 1000
    redis.client.flushall()
    compare({"nodes": nodes[::-1]})
    assert stored_keys(redis, 1) == [key]
    compare({"nodes": nodes, "edges": [[1, 2]]})
    assert len(stored_keys(redis, 2)) == 2
    compare({"nodes": nodes}, skip=0.25)
    assert len(stored_keys(redis, 3)) == 3


def test_a_value_counts_only_under_its_own_key(cached, redis):
    def matrix():
        return cached.client.post("/gram", json={"rows": LONG_TEXTS}).json()

    cache_is(cached, "redis")
    redis.client.flushall()
    expected = matrix()
    keys = stored_keys(redis, 3)
    right = redis.client.mget(keys)
    for wrong in (
        [struct.pack("<d", 1e-75)] * 3,
        [struct.pack("<d", 2.0) + value[8:] for value in right],
        [*right[1:], right[0]],
    ):
        redis.client.mset(dict(zip(keys, wrong, strict=True)))
        assert matrix() == expected
        until(lambda: redis.client.mget(keys) == right)


@pytest.mark.parametrize("count", [2, 1000], ids=["on the event loop", "in a thread"])
def test_cheap_values_are_written_but_never_waited_for(cached, redis, count):
    cache_is(cached, "redis")
    redis.client.flushall()
    before = cached.metric("hdag_cache_lookups_total")
    rows = [f"who wrote volume {index} of that book" for index in range(count)]
    assert cached.client.post("/gram", json={"rows": rows, "top_k": 1}).is_success
    assert len(stored_keys(redis, count)) == count
    assert cached.metric("hdag_cache_lookups_total") == before


def test_a_second_process_finds_the_costly_values(cached, redis, tmp_path):
    cache_is(cached, "redis")
    redis.client.flushall()
    body = {"a": LONG_TEXTS[0], "b": LONG_TEXTS[1]}
    expected = cached.client.post("/kernel", json=body).json()
    stored_keys(redis, 2)
    with Server(tmp_path, redis_url=redis.url) as second:
        assert second.client.post("/kernel", json=body).json() == expected
        assert second.metric("hdag_cache_lookups_total", result="hit") == 2
        assert second.metric("hdag_cache_lookups_total", result="miss") == 0


def test_models_are_trained_stored_and_loaded_without_redis(cached, redis, tmp_path):
    def lookups(server):
        return server.metric("hdag_cache_lookups_total")

    client, before = cached.client, lookups(cached)
    examples = [{"input": text, "label": index % 2} for index, text in enumerate(TEXTS)]
    body = {"name": "alone", "examples": examples, "method": "matrix", "probabilities": True}
    assert client.post("/models", json=body).status_code == 201
    job_when(client, client.post("/models", json=body, headers=ASYNC).headers["location"], "finished")
    assert client.put("/models/copy/file", content=client.get("/models/alone/file").content).is_success
    assert lookups(cached) == before
    with Server(tmp_path, model_dir=cached.model_dir, redis_url=redis.url) as other:
        assert other.client.post("/classify", json={"model": "alone", "inputs": []}).is_success
        assert (other.metric("hdag_model_loads_total"), lookups(other)) == (1, 0)


def test_trec_over_http_then_in_a_second_process(tmp_path, redis):
    train, test = trec("train"), trec("test")

    def answers(server):
        body = {"model": "trec", "inputs": [example["input"] for example in test]}
        return server.client.post("/classify", json=body).json()["predictions"]

    with Server(tmp_path, redis_url=redis.url) as first:
        examples = [{"input": example["input"], "label": example["label"]} for example in train]
        body = {"name": "trec", "examples": examples, "kernel": {"type": "hdag", "max_size": 2}}
        assert first.client.post("/models", json=body).status_code == 201
        before = answers(first)
        body = {"rows": [example["input"] for example in train[:2]], "kernel": body["kernel"]}
        assert first.client.post("/gram", json=body).json()["matrix"][0][1] == pytest.approx(0.0713555832645)
    assert (
        sum(answer["label"] == example["label"] for answer, example in zip(before, test, strict=True)) == 468
    )
    with Server(tmp_path, redis_url=redis.url) as second:
        assert answers(second) == before


def test_no_fault_of_redis_changes_an_answer(cached, redis):
    expected = kernel_from_spec().gram(LONG_TEXTS)
    ended, answered = threading.Event(), []

    def load():
        while not ended.wait(0.01):
            matrix = cached.client.post("/gram", json={"rows": LONG_TEXTS}).json()["matrix"]
            answered.append(matrix == pytest.approx(expected, rel=1e-12))

    def more_answers():
        enough = len(answered) + 15
        until(lambda: len(answered) > enough, 60)

    def errors():
        return cached.metric("hdag_cache_errors_total")

    with ThreadPoolExecutor(3) as clients:
        running = [clients.submit(load) for _ in range(3)]
        try:
            more_answers()
            redis.client.flushall()
            more_answers()
            redis.client.mset(dict.fromkeys(redis.client.keys(), b"not a number"))
            more_answers()

            before = errors()
            redis.client.config_set("maxmemory", 1)
            redis.client.flushall()
            until(lambda: errors() > before)
            redis.client.config_set("maxmemory", 0)

            for fail, recover in [
                (
                    lambda: redis.process.send_signal(signal.SIGSTOP),
                    lambda: redis.process.send_signal(signal.SIGCONT),
                ),
                (redis.kill, redis.start),
            ]:
                fail()
                cache_is(cached, "redis-unreachable")
                before = errors()
                more_answers()
                assert errors() <= before + 4  # only calls that were already under way have waited
                assert cached.client.get("/readyz").status_code == 200
                recover()
                cache_is(cached, "redis")
            until(lambda: len(redis.client.keys("hdag:self:?*")) == len(LONG_TEXTS))
        finally:
            ended.set()
    assert all(client.result() is None for client in running) and all(answered)


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("redis://cache/0?colour=red", "no option 'colour'"),
        ("redis://cache/0?ssl_cert_reqs=none", "no option 'ssl_cert_reqs'"),
        ("rediss://cache/0?ssl_cert_reqs=perhaps", "perhaps"),
        ("redis://cache/0?socket_timeout=soon", "socket_timeout"),
        ("redis://cache/0?decode_responses=True", "decode_responses"),
        ("redis://cache/0?encoding=morse", "morse"),
        ("redis://cache/first", "database"),
        ("redis://cache:first", "port"),
        ("unix://redis.sock", "unix:///PATH"),
        ("http://cache", "redis://"),
    ],
)
def test_a_faulty_url_is_no_setting(url, told):
    with pytest.raises(ValidationError) as refusal:
        Settings(redis_url=url)
    assert told in refusal.value.errors()[0]["msg"]


@pytest.mark.parametrize(
    ("ending", "told"),
    [("0?colour=red", "colour"), ("0?socket_timeout=-1", "cannot use"), ("99", "database")],
)
def test_a_faulty_url_is_refused_at_the_start(redis, tmp_path, ending, told):
    redis.client.execute_command("ACL SETUSER hdag on >secret ~* +@all")
    said = refusal_to_start(tmp_path, redis_url=f"redis://hdag:secret@127.0.0.1:{redis.port}/{ending}")
    assert said.startswith("hdag: --redis-url") and told in said and "secret" not in said


def test_a_cluster_is_refused_at_the_start(tmp_path):
    flags = ["--cluster-enabled", "yes", "--cluster-port", str(free_port()), "--dir", tmp_path]
    with RedisServer(program("redis-server"), flags) as node:
        node.client.execute_command("CLUSTER ADDSLOTS", *range(16_384))
        until(lambda: node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok")
        assert "Redis Cluster" in refusal_to_start(tmp_path, redis_url=node.url)


def test_a_unix_socket_serves_even_if_it_comes_after_the_start(tmp_path):
    with (
        tempfile.TemporaryDirectory() as short,  # a socket's path has at most about 100 characters
        Server(tmp_path, redis_url=f"unix://{short}/redis.sock?db=0") as server,
        RedisServer(program("redis-server"), ["--unixsocket", f"{short}/redis.sock"]) as redis,
    ):
        assert server.client.post("/kernel", json={"a": "a", "b": "a b"}).is_success
        assert len(stored_keys(redis, 2)) == 2
