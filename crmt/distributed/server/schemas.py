"""What the server takes and gives, as its OpenAPI description shows it."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

_SETS = "Names, or core, extensions or all. Default: all that are served."
_EXAMPLE = "Purkinje cells of the mouse cerebellum die by apoptosis."


def _whole_characters(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"character {error.start} is half of a surrogate pair") from None
    return text


# JSON can spell what is not Unicode, and no answer could then be written.
Text = Annotated[str, AfterValidator(_whole_characters)]


def _sets_as_text(given: object) -> object:
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        return ",".join(given)
    if given is None or isinstance(given, str):
        return given
    raise PydanticCustomError("sets", 'Input should be set names, as in "CL,PR" or ["CL", "PR"]')


def _id_as_text(given: object) -> object:
    return str(given) if type(given) is int else given


Sets = Annotated[
    Text | None, BeforeValidator(_sets_as_text, json_schema_input_type=list[str] | str | None)
]
Id = Annotated[Text | None, BeforeValidator(_id_as_text, json_schema_input_type=str | int | None)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Options(_Strict):
    sets: Sets = Field(None, description=_SETS)
    min_score: float | None = Field(
        None, ge=0, le=1, description="The lowest score to keep. Default: the server's."
    )


class Input(_Strict):
    text: Text
    id: Id = Field(None, description="Returned as a string.")


class AnnotateRequest(Options, Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": _EXAMPLE}]})


class BatchRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"documents": [{"id": "a", "text": _EXAMPLE}]}]}
    )
    documents: list[Input]


class GroundRequest(_Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"names": ["astrocites"]}]})
    names: list[Text]
    context: Text | None = Field(None, description="The text that the names are from.")
    top: int = Field(5, ge=1, le=100, description="The most candidates for a name.")
    sets: Sets = Field(None, description=_SETS)


class Candidate(BaseModel):
    set: str
    concept: str
    label: str
    score: float


class Grounded(BaseModel):
    name: str
    candidates: list[Candidate] = Field(description="Best first.")


class Groundings(BaseModel):
    results: list[Grounded]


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
    ancestors: list[str] | None = Field(None, description="If asked for, the nearest first.")
    descendants: list[str] | None = Field(None, description="Likewise.")


class Model(BaseModel):
    sets: list[str]
    fingerprint: str
    version: str = Field(description="Of crmt.")


class Problem(BaseModel):
    detail: str
