"""The base of every section of a recipe."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

OneOrMore = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Settings(BaseModel):
    """Settings are read without torch, so their modules never import it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ComponentSettings(Settings):
    """A detector's, linker's or tagger's section. Its properties depend on the values chosen."""

    name: str

    @property
    def learns_ids(self) -> bool:
        """Whether it needs retraining to find a concept that is new to the vocabulary."""
        return False

    @property
    def held_out_folds(self) -> tuple[int, ...]:
        """The folds for which it needs an encoder that was fine-tuned without them."""
        return ()

    def training_memory(self, names: int) -> int:
        """The bytes that training adds for a vocabulary of that many names; 0 if not estimated."""
        return 0


def describe_faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}"
        for fault in error.errors()[:5]
    )
