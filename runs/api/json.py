# ruff: noqa  # FORWARDER
from runs.api.body import _LARGEST_BODY  # FORWARD
from runs.api.body import _TooLarge  # FORWARD
from runs.api.body import json_body  # FORWARD
from runs.api.body import JSONParser  # FORWARD
from runs.api.body import JSONRenderer  # FORWARD
from runs.api.body import AlwaysJSON  # FORWARD
