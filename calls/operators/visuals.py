"""Emotions and shapes for the ring, checked and clamped."""

import re
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, JsonValue, TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

from calls.operators import requests
from calls.room.packets import Json
from voicehook.refusal import Refusal
from voicehook.schema import Text, explain

MOST_POINTS = 400
POINTS_OF = {"M": 1, "L": 1, "Q": 2, "C": 3, "Z": 0}
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def between(low: float, high: float) -> AfterValidator:
    return AfterValidator(lambda value: min(max(value, low), high))


def one_of(names: Collection[str]) -> AfterValidator:
    return AfterValidator(SchemaValidator(core_schema.literal_schema(list(names))).validate_python)


Number = Annotated[float, Field(allow_inf_nan=False)]
Unit = Annotated[Number, between(0.0, 1.0)]


def clean_path(path: str) -> str:
    if not re.fullmatch(r"M[MLQCZ\d\s,.eE+-]*", path := path.strip()):
        raise ValueError("a path starts with M and has only the absolute commands M, L, Q, C and Z")
    steps = []
    for command, numbers in re.findall("([MLQCZ])([^MLQCZ]*)", path):
        values = [f"{min(max(float(number), 0.0), 1.0):.4g}" for number in re.findall(NUMBER, numbers)]
        if bool(values) if command == "Z" else not values or len(values) % (2 * POINTS_OF[command]):
            raise ValueError(f"{command} takes {2 * POINTS_OF[command]} numbers")
        steps.append(command + " ".join(values))
    return " ".join(steps)


class Drawing(BaseModel):
    hold_ms: Annotated[int, between(800, 8000)] = 2500
    label: Annotated[Text, Field(max_length=24)] | None = None

    @property
    def point_count(self) -> int:
        return 0


class Preset(Drawing):
    type: Literal["preset"]
    name: Annotated[str, one_of(requests.PRESETS)]


class Polygon(Drawing):
    type: Literal["polygon"]
    points: list[tuple[Unit, Unit]] = Field(min_length=2, max_length=MOST_POINTS)
    closed: bool = True

    @property
    def point_count(self) -> int:
        return len(self.points)


class Path(Drawing):
    type: Literal["path"]
    d: Annotated[str, Field(max_length=2048), AfterValidator(clean_path)]

    @property
    def point_count(self) -> int:
        return len(re.findall(NUMBER, self.d)) // 2


class Multi(Drawing):
    type: Literal["multi"]
    items: list[Annotated[Preset | Polygon | Path, Field(discriminator="type")]] = Field(min_length=1, max_length=12)

    @property
    def point_count(self) -> int:
        return sum(item.point_count for item in self.items)


class Emotion(BaseModel):
    label: Annotated[str, one_of(requests.EMOTIONS)]
    valence: Annotated[Number, between(-1.0, 1.0)] | None = None
    arousal: Unit | None = None


SHAPES: TypeAdapter[Drawing] = TypeAdapter(Annotated[Preset | Polygon | Path | Multi, Field(discriminator="type")])


def _shape(wish: JsonValue) -> Json:
    shape = SHAPES.validate_python({"type": "preset", "name": wish} if isinstance(wish, str) else wish)
    if shape.point_count > MOST_POINTS:
        raise Refusal(400, "invalid", f"A shape has at most {MOST_POINTS} points.")
    return shape.model_dump(mode="json", exclude_none=True)


def _emotion(wish: JsonValue) -> Json:
    emotion = Emotion.model_validate({"label": wish} if isinstance(wish, str) else wish)
    valence, arousal = requests.EMOTIONS[emotion.label]
    return {"valence": valence, "arousal": arousal} | emotion.model_dump(exclude_none=True)


def checked(wish: requests.Visual, *, forgiving: bool = False) -> tuple[Json | None, Json | None]:
    """The emotion and the shape. On a raw topic, one that is not valid is dropped and the call goes on."""
    results: list[Json | None] = []
    for name, value, check in (("emotion", wish.emotion, _emotion), ("shape", wish.shape, _shape)):
        try:
            results.append(None if value is None else check(value))
        except (ValidationError, Refusal) as invalid:
            if not forgiving:
                problem = explain(invalid.errors()) if isinstance(invalid, ValidationError) else invalid.detail
                raise Refusal(400, "invalid", f"The {name} is not valid. {problem[:400]}") from None
            results.append(None)
    return results[0], results[1]
