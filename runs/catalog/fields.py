# ruff: noqa  # FORWARDER
from runs.catalog.filters import ROW_FIELDS  # FORWARD
from runs.catalog.filters import MOST_CONDITIONS  # FORWARD
from runs.catalog.filters import condition_for_all  # FORWARD
from runs.catalog.filters import condition_for  # FORWARD
from runs.catalog.filters import upload_of  # FORWARD
