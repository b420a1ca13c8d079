"""The protocol's JSON objects. Unknown fields are ignored, as clients add their own."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from app.terms.definition import MAX_FEATURES, Name

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Data = Annotated[list[Any], WithJsonSchema({"type": "array", "description": "Row by row, flat or nested."})]
MAX_TENSORS = 2 * MAX_FEATURES


class Sent(BaseModel):
    model_config = ConfigDict(strict=True)


class InputParameters(Sent):
    binary_data_size: Count | None = Field(None, description="Its bytes after the JSON, in place of `data`.")


class Input(Sent):
    name: Name = Field(description="`features`, or the name of one feature or of a check's factor.")
    shape: list[Count] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: Data | None = None


class OutputParameters(Sent):
    binary_data: bool | None = None
    classification: Literal[0] = Field(0, description="Not supported: read `label` and `probabilities`.")
    shared_memory_region: None = Field(None, description="Not supported.")


class RequestedOutput(Sent):
    name: Name
    parameters: OutputParameters | None = None


class RequestParameters(Sent):
    method: Name | None = Field(None, description="One of the version's methods. By default, its best.")
    binary_data_output: bool = False


class InferenceRequest(Sent):
    id: Annotated[str, Field(max_length=1000)] | None = None
    parameters: RequestParameters | None = None
    inputs: list[Input] = Field(min_length=1, max_length=MAX_TENSORS)
    outputs: Annotated[list[RequestedOutput], Field(max_length=MAX_TENSORS)] | None = Field(
        None, description="By default, all."
    )


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[Any]


class InferenceResponse(BaseModel):
    id: str = Field(description="The request's; without one, that of the first row's prediction.")
    model_name: str
    model_version: str
    parameters: dict[str, str]
    outputs: list[OutputTensor]


class ColumnMetadata(BaseModel):
    name: str
    type: Literal["number", "flag", "category"]
    unit: str | None
    optional: bool
    categories: list[str]
    codes: dict[str, float] = Field(description="The number that stands for a category in a numeric tensor.")


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="Those that can answer.")
    platform: str = "seamwatch"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    features: list[ColumnMetadata] = Field(description="The columns of `features`, in order.")
    check_factors: list[ColumnMetadata] = Field(description="Further inputs, for the statutory checks.")
    levels: list[str] = Field(description="The columns of `probabilities`, in order.")


class ModelReady(BaseModel):
    name: str
    ready: bool = True


class ServerMetadata(BaseModel):
    name: str = "seamwatch"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class ServerLive(BaseModel):
    live: bool = True


class ServerReady(ServerLive):
    """The specification calls the answer `live`, and KServe's client reads `ready`."""

    ready: bool = True
