"""What the API takes and gives. These classes and their docstrings make the OpenAPI document."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tumorsense.core import wording


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Options(_Closed):
    """The query string. A misspelt option is an error, not a silently missing output."""

    overlay: bool = False
    """Add a PNG of the scan beside its Grad-CAM and outline."""
    mask: bool = False
    """Add the mask on the scan's own grid: PNG for a slice, gzipped NIfTI for a volume."""
    regions: bool = False
    """Add a volume's regions as gzipped NIfTI, if its sequences show them all."""
    report: bool = False
    """Add the one-page HTML case report."""
    series: str = Field("", max_length=200)
    """A study's series by number, UID, sequence or part of its description, to read alone."""
    identify: bool = False
    """Add a DICOM study's patient ID, upload name and free text to the result and its files."""


class ModelInfo(_Closed):
    """The model that this server runs."""

    model: str
    """Its name and a digest of its weights and calibration, as in each result."""
    labels: tuple[str, ...]
    negative_label: str | None
    """The label that means that nothing was found."""
    regions: tuple[str, ...]
    """The nested regions that it outlines, outermost first."""
    backbone: str
    input_size: int
    """The side of the square that each slice is resampled to."""
    outlines: bool
    """Whether it draws outlines, and so gives masks."""
    disclaimer: str = wording.DISCLAIMER


class Health(_Closed):
    """Says that the server is up, however busy it is."""

    status: Literal["ok"] = "ok"
    analyses: int
    """How many are running or waiting for a worker."""


class Problem(_Closed):
    """Why a request failed."""

    detail: str
