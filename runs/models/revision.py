# ruff: noqa  # FORWARDER
from runs.models.project import Revision  # FORWARD
from runs.models.project import raise_revision  # FORWARD
from runs.models.project import newest_reached  # FORWARD
from runs.models.project import has_reached  # FORWARD
