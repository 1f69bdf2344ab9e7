"""From a URL to a Redis client, and whether the cache can work with it.

No message here quotes the URL, which may hold a password.
"""

import re
from urllib.parse import urlsplit

from redis import Redis, RedisError, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

TIMEOUT_SECONDS = 0.25
PREFIX = "hdag:self:"
PROBE_KEYS = [PREFIX, f"{PREFIX}probe"]  # in different slots of a cluster
_OF_A_CLUSTER = (exceptions.ClusterCrossSlotError, exceptions.ClusterDownError, exceptions.AskError)


def client_for(url: str) -> Redis:
    """It connects at its first command."""
    return Redis.from_url(
        url,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
        retry=Retry(NoBackoff(), 0),
    )


def checked_url(url: str) -> str:
    """Raises ValueError for a fault that shows without a connection."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ValueError("its host or port cannot be read; write redis://HOST:PORT/DATABASE") from None
    try:
        pool = client_for(url).connection_pool
        pool.make_connection()  # the client itself looks at most options only now
        PREFIX.encode(pool.get_encoder().encoding)
    except Exception as error:  # options are passed on as keywords, so they can cause any error
        raise _bad_option(error) from None
    if pool.get_encoder().decode_responses:
        raise ValueError("the cache holds bytes; leave decode_responses out")
    if parts.scheme == "unix" and not parts.path:
        raise ValueError("it names no socket; write unix:///PATH")
    if parts.scheme != "unix" and not re.fullmatch(r"/?\d*/?", parts.path):
        raise ValueError("its database is no number; write redis://HOST:PORT/0")
    return url


def check_server(url: str) -> None:
    """Raises ValueError for a fault that waiting will not mend. A Redis that is down is none."""
    try:
        with client_for(url) as client:
            client.mget(PROBE_KEYS)
    except (RedisError, OSError) as error:
        if isinstance(error, _OF_A_CLUSTER) or "cluster mode" in str(error):
            raise ValueError(
                "this is a node of a Redis Cluster, which hdag does not support; name a single Redis server, "
                "or leave the setting out"
            ) from None
        if "DB index" in str(error):
            raise ValueError("the server has no database of that number; use 0") from None
    except Exception as error:
        raise _bad_option(error) from None


def _bad_option(error: Exception) -> ValueError:
    if unknown := re.search(r"unexpected keyword argument ('\w+')", str(error)):
        return ValueError(f"the Redis client has no option {unknown[1]} for such a URL; leave it out")
    return ValueError(f"the Redis client cannot use this URL: {error}")
