# ruff: noqa  # FORWARDER
from runs.readers.collecting import PER_ROW  # FORWARD
from runs.readers.collecting import PER_DIMENSION  # FORWARD
from runs.readers.collecting import PER_METRIC  # FORWARD
from runs.readers.collecting import _PER_LOG_RUN  # FORWARD
from runs.readers.collecting import _PER_FIGURE  # FORWARD
from runs.readers.collecting import _PER_BUCKET  # FORWARD
from runs.readers.collecting import _PER_BUCKET_DIMENSION  # FORWARD
from runs.readers.collecting import _FIELDS  # FORWARD
from runs.readers.collecting import counted  # FORWARD
from runs.readers.collecting import _details_size  # FORWARD
