"""What is stored. The same migrations and queries serve SQLite and PostgreSQL."""

from runs.models.access import (
    Demotion,
    Invitation,
    Membership,
    Role,
    Scope,
    Submission,
    Token,
    User,
)
from runs.models.change import Change
from runs.models.comparison import Comparison
from runs.models.experiment import Experiment
from runs.models.history import HistoryJob
from runs.models.identity import Alias, Copy, OpenLog, Superseded, Tombstone
from runs.models.notification import Channel, Message, ProjectChannel
from runs.models.profile import Profile
from runs.models.project import FormerName, Project, Revision
from runs.models.run import Bucket, DimensionSet, Layout, Run, RunDetail
from runs.models.upload import Blob, Part, Upload
from runs.models.watch import Alert, Watch

__all__ = [
    "Alert",
    "Alias",
    "Blob",
    "Bucket",
    "Change",
    "Channel",
    "Comparison",
    "Copy",
    "Demotion",
    "DimensionSet",
    "Experiment",
    "FormerName",
    "HistoryJob",
    "Invitation",
    "Layout",
    "Membership",
    "Message",
    "OpenLog",
    "Part",
    "Profile",
    "Project",
    "ProjectChannel",
    "Revision",
    "Role",
    "Run",
    "RunDetail",
    "Scope",
    "Submission",
    "Superseded",
    "Token",
    "Tombstone",
    "Upload",
    "User",
    "Watch",
]  # fmt: skip
