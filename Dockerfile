FROM python:3.12-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends wordnet-base \
    && rm -rf /var/lib/apt/lists/*

# Numba's cache is for one kind of processor. On another, the first start compiles again, into this folder.
ENV PIP_NO_CACHE_DIR=1 \
    NUMBA_CACHE_DIR=/var/cache/hdag \
    HDAG_MODEL_DIR=/models \
    HDAG_HOST=0.0.0.0
RUN useradd --uid 10001 --create-home hdag && install -d -o hdag "$NUMBA_CACHE_DIR" "$HDAG_MODEL_DIR"

COPY pyproject.toml constraints.txt README.md /source/
COPY hdag_core /source/hdag_core
COPY service /source/service
RUN pip install -c /source/constraints.txt "/source[text,cluster,graphs,tables]"
RUN python -m spacy download en_core_web_sm

USER 10001
WORKDIR /home/hdag
RUN python -m service.warm_up

VOLUME /models
EXPOSE 8000
# Kubernetes may set HDAG_PORT to an address, which the server ignores.
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import os, http.client as h; p = os.environ.get('HDAG_PORT', ''); c = h.HTTPConnection('127.0.0.1', int(p) if p.isdigit() else 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["hdag", "serve"]
