# ruff: noqa  # FORWARDER
from runs.access.accounts import PATH  # FORWARD
from runs.access.accounts import INVITATION_LASTS  # FORWARD
from runs.access.accounts import SIGN_IN_LASTS  # FORWARD
from runs.access.accounts import first_administrator_link  # FORWARD
from runs.access.accounts import sign_in_link  # FORWARD
from runs.access.accounts import invite  # FORWARD
from runs.access.accounts import administrators  # FORWARD
from runs.access.accounts import open_invitations  # FORWARD
from runs.access.accounts import invitation_for  # FORWARD
