"""What every group of settings shares: unknown keys and bad values become one clear message."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pt2pc_ray.errors import InputError, suggestion


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: object) -> Self:
        """Validate `values`, naming `source` in any error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                message = f"unknown key '{key}'.{suggestion(key, cls.model_fields)}"
            elif key:
                message = f"{key}: {problem['msg']}, got {str(problem['input'])[:80]!r}."
            else:
                message = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{source}: {message}") from None

    def given(self) -> dict[str, Any]:
        """Only the settings that someone set."""
        return self.model_dump(exclude_unset=True)
