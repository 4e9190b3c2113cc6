"""The base of a spec's tables, and the types of their keys."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import pydantic

from dpbandit import checks
from dpbandit.experiments.spec.values import Options, listed, table, text


def checked(check: Callable[..., Any], **limits: Any) -> pydantic.PlainValidator:
    """Read a key with `check(key, value, **limits)`, which raises `InputError`."""
    return pydantic.PlainValidator(lambda value, info: check(info.field_name, value, **limits))


def each(read: Callable[[Any], Any]) -> pydantic.PlainValidator:
    """Read a key that holds a list, or one item in its place."""
    return pydantic.PlainValidator(lambda value: [read(item) for item in listed(value)])


Text = Annotated[str, checked(text)]
Texts = Annotated[list[str], checked(lambda key, value: [text(key, v) for v in listed(value)])]
Flag = Annotated[bool, checked(checks.flag)]
Number = Annotated[float, checked(checks.number)]
Table = Annotated[Options, checked(table)]


class Section(pydantic.BaseModel):
    """A table of a spec. Its fields are its keys, and the first fault raises `InputError`."""

    heading: ClassVar[str]  # what messages call it

    def __init__(self, /, **given: Any) -> None:
        if self.model_config.get("extra") != "allow":
            checks.known_options(self.heading, given, self.keys_allowed())
        try:
            super().__init__(**given)
        except pydantic.ValidationError as error:
            raise error.errors()[0].get("ctx", {}).get("error", error) from None

    @classmethod
    def read(cls, value: object) -> Self:
        return cls(**table(cls.heading, value))

    @classmethod
    def keys_allowed(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]
