"""The messages of Perspective's `comments:analyze`. Fields that change nothing here are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator
from pydantic.alias_generators import to_camel

Name = Annotated[str, Field(max_length=64)]


class Message(BaseModel):
    """As in all of Google's JSON APIs, a field's name is in either case, and null means absent."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def drop_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class TextEntry(Message):
    text: str = ""
    type: Literal["PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"] = "PLAIN_TEXT"


class AttributeParameters(Message):
    score_type: Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"] = "PROBABILITY"
    score_threshold: FiniteFloat = Field(0, description="Scores below this are left out.")


class AnalyzeCommentRequest(Message):
    comment: TextEntry = Field(TextEntry(), examples=[{"text": "You are an idiot"}])
    requested_attributes: dict[Name, AttributeParameters] = Field(
        {}, max_length=64, fail_fast=True, examples=[{"TOXICITY": {}}]
    )
    span_annotations: bool = Field(False, description="Give the evidence as span scores.")
    languages: list[Name] = Field([], max_length=64, fail_fast=True, examples=[["en"]])
    community_id: str = Field("", description="The post's community, for the policy.")
    client_token: str = Field("", max_length=4096, description="Comes back in the response.")


class Score(Message):
    value: float
    type: Literal["PROBABILITY"] = "PROBABILITY"


class SpanScore(Message):
    begin: int = Field(description="In UTF-16 units.")
    end: int = Field(description="In UTF-16 units, exclusive.")
    score: Score


class AttributeScores(Message):
    summary_score: Score
    span_scores: list[SpanScore]


class AnalyzeCommentResponse(Message):
    attribute_scores: dict[str, AttributeScores]
    languages: list[str] = Field(description="The request's, or `und`: languages are not detected.")
    detected_languages: list[str]
    client_token: str | None = None


class ErrorDetail(Message):
    type: str = Field(default="type.googleapis.com/google.commentanalyzer.v1alpha1.Error", alias="@type")
    error_type: str


class Status(Message):
    code: int
    message: str
    status: str
    details: list[ErrorDetail]


class PerspectiveError(Message):
    error: Status
