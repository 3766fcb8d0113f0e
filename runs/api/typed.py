# ruff: noqa  # FORWARDER
from runs.api.schema import _Described  # FORWARD
from runs.api.schema import _DescribedExtension  # FORWARD
from runs.api.schema import component  # FORWARD
from runs.api.schema import _part  # FORWARD
from runs.api.schema import _schema_of  # FORWARD
