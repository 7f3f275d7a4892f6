"""What the server takes and gives, as its OpenAPI description shows it."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

_EXAMPLE = "Purkinje cells of the mouse cerebellum die by apoptosis."


def _whole_characters(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"character {error.start} is half of a surrogate pair") from None
    return text


# JSON can spell what is not Unicode, and no answer could then be written.
Text = Annotated[str, AfterValidator(_whole_characters)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Options(_Strict):
    sets: list[Text] | Text | None = Field(
        None, description="Names, or core, extensions or all. Default: all that are served."
    )
    min_score: float | None = Field(
        None, ge=0, le=1, description="The lowest score to keep. Default: the server's."
    )


class Input(_Strict):
    text: Text
    id: Text | None = Field(None, description="Returned as it is.")


class AnnotateRequest(Options, Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": _EXAMPLE}]})


class BatchRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"documents": [{"id": "a", "text": _EXAMPLE}]}]}
    )
    documents: list[Input]


class Mention(BaseModel):
    set: str
    concept: str
    label: str
    spans: list[tuple[int, int]] = Field(description="Unicode code points, end exclusive.")
    text: str
    score: float
    negated: bool | None = Field(None, description="Only from a server with --negation.")


class Document(BaseModel):
    id: str
    text: str
    mentions: list[Mention]


class Batch(BaseModel):
    documents: list[Document]


class Concept(BaseModel):
    set: str
    id: str
    label: str
    synonyms: list[str]
    parents: list[str]


class Model(BaseModel):
    sets: list[str]
    fingerprint: str
    version: str = Field(description="Of crmt.")


class Problem(BaseModel):
    detail: str
