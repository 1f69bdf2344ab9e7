"""The replies that `explanations` makes, described for the OpenAPI document."""

from typing import Any

from pydantic import BaseModel, Field

from hdag_core.structures.drawing import Drawing


class FeatureReply(BaseModel):
    feature: str
    contribution: float
    term: int = Field(description="An index into `terms`.")
    nodes: dict[str, list[str]] = Field(description="For each side, the nodes that it covers.")
    spans: dict[str, list[tuple[int, int]]] = Field(description="Its code points in its term's `texts`.")
    data: dict[str, dict[str, Any]] = Field({}, description="For each side, those nodes' `data` by id.")


class TermReply(BaseModel):
    type: str
    path: list[int] = Field(description="Its index in each sum, from the outermost.")
    mappings: list[str]
    share: float
    views: dict[str, str]
    texts: dict[str, str]
    shares: dict[str, dict[str, float]] = Field(
        {}, description="With `shares`: for each side, the nodes' parts of `share`."
    )
    spans: dict[str, dict[str, tuple[int, int]]] = Field({}, description="Those nodes' places in `texts`.")
    drawings: dict[str, Drawing | None] = Field({}, description="With `draw`.")


class NeighborReply(BaseModel):
    input: dict[str, Any]
    label: str | int | float | list[str | int] | None
    similarity: float


class EvidenceReply(BaseModel):
    """The contributions, `rest` and `bias` add up to the label's score."""

    supporting: list[FeatureReply] = Field(alias="for")
    against: list[FeatureReply]
    rest: float
    bias: float
    terms: list[TermReply]
    neighbors: list[NeighborReply]


class WeightedReply(BaseModel):
    feature: str
    weight: float
    type: str
    path: list[int]


class ClassFeatures(BaseModel):
    label: str | int | None
    features: list[WeightedReply]
