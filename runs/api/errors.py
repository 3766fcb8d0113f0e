# ruff: noqa  # FORWARDER
from runs.api.base import error_response  # FORWARD
from runs.api.base import no_such_route  # FORWARD
from runs.api.base import _sentences  # FORWARD


from runs.api.base import error_response as handle  # FORWARD
