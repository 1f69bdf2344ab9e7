"""What the operator sets, by `HDAG_*` variables or by the flags of `hdag serve`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ByteSize, Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from service.redis_client import checked_url

Bytes = Annotated[ByteSize, Field(gt=0)]
Key = Annotated[str, Field(pattern=r"^[!-~]+$")]  # what a header can carry


class Limits(BaseModel):
    """The settings that /info shows."""

    max_body_bytes: Bytes = Field(
        ByteSize(64 << 20), description="a JSON body; once validated it takes about 20 times its size"
    )
    max_upload_bytes: Bytes = Field(ByteSize(512 << 20), description="an uploaded model or collection")
    max_inputs: PositiveInt = Field(200_000, description="inputs in one list")
    max_nodes: PositiveInt = Field(
        20_000, description="nodes, tokens or CoNLL-U lines of one input; a pair costs up to its square"
    )
    max_links: PositiveInt = Field(200_000, description="edges, members and attributes of one input")
    max_text_length: PositiveInt = Field(100_000, description="characters of one text")
    max_vector_length: PositiveInt = Field(100_000, description="numbers in one vector")
    max_views: PositiveInt = Field(1000, description="inputs inside the views of one input")
    max_cells: PositiveInt = Field(50_000_000, description="values in one reply of /gram")
    max_pairs: PositiveInt = Field(
        1_000_000, description="pairs or hits in one reply of /duplicates or /search"
    )
    max_collection_items: PositiveInt = Field(2_000_000, description="items of one collection")
    max_collection_bytes: Bytes = Field(ByteSize(32 << 30), description="the file of one collection")
    max_collection_memory_bytes: Bytes = Field(
        ByteSize(4 << 30),
        description="open collections in one process; with less, they are reopened more often",
    )
    max_work_seconds: PositiveFloat = Field(
        600, description="a request's estimated time on one core; longer work needs a job"
    )
    deadline_seconds: PositiveFloat = Field(300, description="after this a request is stopped, with 504")
    max_job_seconds: PositiveFloat = Field(7200, description="a job's estimated work, and its deadline")
    max_memory_bytes: Bytes = Field(
        ByteSize(4 << 30),
        description="estimated memory of a process's requests; with less, training approximates sooner",
    )
    max_model_memory_bytes: Bytes = Field(
        ByteSize(2 << 30), description="loaded models in one process; with less, they are reloaded more often"
    )
    max_requests: PositiveInt = Field(256, description="requests that run or wait in one process")
    max_large_requests: PositiveInt = Field(
        4, description="requests of over half a second at once in one process; more make each one slower"
    )
    max_jobs: PositiveInt = Field(16, description="jobs that run or wait in one process")

    @property
    def unchecked_bytes(self) -> int:
        """No body of up to this many bytes can be past a limit on its inputs, so it needs no checking."""
        counts = self.max_inputs, self.max_nodes, self.max_links, self.max_text_length
        return min(*counts, self.max_vector_length, 3 * self.max_views)


class Settings(Limits, BaseSettings):
    """Serve kernels and models over HTTP.

    Each flag is also a variable: --model-dir is HDAG_MODEL_DIR. Sizes take units: 64MiB.
    """

    model_config = SettingsConfigDict(
        env_prefix="HDAG_",
        env_ignore_empty=True,
        allow_inf_nan=False,
        cli_prog_name="hdag serve",
        cli_kebab_case=True,
        cli_hide_none_type=True,
    )

    host: str = Field("127.0.0.1", description="set an API key before you listen on another address")
    port: int = Field(8000, ge=0, le=65535, description="0 takes a free one")
    workers: PositiveInt = Field(1, description="processes; each has its own limits and loaded models")
    threads: PositiveInt | None = Field(None, description="threads of one computation; unset, one a core")
    model_dir: Path = Field(
        Path("models"), description="models, collections and jobs; processes may share it"
    )
    redis_url: Annotated[str, AfterValidator(checked_url)] | None = Field(
        None, description="the self-kernel cache; unset, each process has its own"
    )
    cache_seconds: PositiveInt = Field(7 * 86_400, description="how long a self-kernel is kept")
    scheduler: str | None = Field(None, description="a Dask scheduler for large matrices and training")
    scheduler_min_cells: PositiveInt = Field(
        10_000_000, description="a smaller matrix is computed here, which is quicker than sending it away"
    )
    api_key: Key | None = Field(None, description="the Bearer key that may do everything")
    read_only_api_key: Key | None = Field(
        None, description="a key that may read but not change what is stored"
    )
    job_retention_seconds: PositiveFloat = Field(86_400, description="how long a finished job is kept")
    drain_seconds: PositiveFloat = Field(25, description="after SIGTERM, how long running work may go on")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="info writes a line for each request"
    )

    @field_validator("port", mode="before")
    @classmethod
    def _unless_set_by_kubernetes(cls, port: object) -> object:
        """For a Service named hdag it sets HDAG_PORT to that Service's address, whose port is not ours."""
        is_address = isinstance(port, str) and port.startswith(("tcp://", "udp://", "sctp://"))
        return cls.model_fields["port"].default if is_address else port

    @field_validator("model_dir")
    @classmethod
    def _can_be_a_folder(cls, folder: Path) -> Path:
        for path in (folder, *folder.parents):
            if path.exists() and not path.is_dir():
                raise ValueError(f"{path} is a file; name a folder")
        return folder

    def scheduler_for(self, cells: int) -> str | None:
        return self.scheduler if cells >= self.scheduler_min_cells else None
