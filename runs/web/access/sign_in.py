# ruff: noqa  # FORWARDER
from runs.web.sign_in import locked_out  # FORWARD
