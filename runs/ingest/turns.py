# ruff: noqa  # FORWARDER
from runs.ingest.delivery import large_upload_slots  # FORWARD
from runs.ingest.delivery import upload_slot  # FORWARD


from runs.ingest.delivery import upload_slot as turn_for  # FORWARD
