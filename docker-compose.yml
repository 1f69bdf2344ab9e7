# docker compose up
# HDAG_SCHEDULER=tcp://scheduler:8786 docker compose --profile cluster up

x-hdag: &hdag
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]

x-cluster: &cluster
  <<: *hdag
  profiles: [cluster]
  networks: [private]  # Dask runs any code that it is sent, so it is never published
  healthcheck:
    disable: true

services:
  hdag:
    <<: *hdag
    ports: ["127.0.0.1:8000:8000"]
    networks: [default, private]
    volumes: ["models:/models"]
    environment:
      HDAG_REDIS_URL: redis://redis:6379/0
      HDAG_API_KEY: ${HDAG_API_KEY:-}
      HDAG_READ_ONLY_API_KEY: ${HDAG_READ_ONLY_API_KEY:-}
      HDAG_SCHEDULER: ${HDAG_SCHEDULER:-}
      HDAG_WORKERS: ${HDAG_WORKERS:-}
    depends_on: [redis]
    stop_grace_period: 35s  # longer than HDAG_DRAIN_SECONDS

  redis:
    image: redis:7-alpine
    command: [redis-server, --maxmemory, 256mb, --maxmemory-policy, allkeys-lru, --save, ""]
    networks: [private]
    restart: unless-stopped

  scheduler:
    <<: *cluster
    command: [dask, scheduler, --no-dashboard]

  worker:
    <<: *cluster
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    depends_on: [scheduler]
    deploy:
      replicas: 2

networks:
  private:
    internal: true

volumes:
  models:
