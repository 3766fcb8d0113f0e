"""What is stored. The same migrations and queries serve SQLite and PostgreSQL."""

from runs.models.access import Demotion, Invitation, Membership, Role, Scope, Token, User
from runs.models.change import Change
from runs.models.comparison import Comparison
from runs.models.dimensions import Bucket, DimensionSet, Layout
from runs.models.identity import Alias, Copy, OpenLog, Superseded, Tombstone
from runs.models.project import FormerName, Project
from runs.models.revision import Revision
from runs.models.run import Run, RunDetail
from runs.models.submission import Submission
from runs.models.upload import Blob, Part, Upload

__all__ = [
    "Alias", "Blob", "Bucket", "Change", "Comparison", "Copy", "Demotion", "DimensionSet",
    "FormerName", "Invitation", "Layout", "Membership", "OpenLog", "Part", "Project", "Revision",
    "Role", "Run", "RunDetail", "Scope", "Submission", "Superseded", "Token", "Tombstone", "Upload",
    "User",
]  # fmt: skip
