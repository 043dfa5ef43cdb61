"""What all hosted models share: retries, the throttle, deadlines and batch jobs.

A provider is one file in `backends/`: an `Api` that encodes requests and decodes replies, and an
`HttpModel` that names it.
"""

from llmdrift.models.http.api import Api, CannotEncode
from llmdrift.models.http.faults import Fault, Kind
from llmdrift.models.http.model import HttpModel

__all__ = ["Api", "CannotEncode", "Fault", "HttpModel", "Kind"]
