import os

from hypothesis import HealthCheck, settings

os.environ["HDAG_CACHE_DIR"] = ""  # or the commands would fill the cache of whoever runs the tests

# Seeded, so that a failure comes again. No deadline: the first example waits for the compiler.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
