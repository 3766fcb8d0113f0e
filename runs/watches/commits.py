"""Links to a project's repository, from its templates."""

import re
from urllib.parse import quote

from rest_framework import serializers

from runs.models import Project

#: The labels whose values are commits.
COMMIT_KEYS = ("commit", "revision", "sha")


def _template(example: str, *fields: str) -> serializers.CharField:
    # A RegexField would put its pattern in the OpenAPI document, where few tools read lookaheads.
    def check(text: str) -> None:
        has_fields = all(f"{{{field}}}" in text for field in fields)
        if not (has_fields and re.fullmatch(r"https?://[^\s{}/]+/\S+", text)):
            raise serializers.ValidationError(f"Give one such as {example}")

    return serializers.CharField(
        validators=[check],
        max_length=500,
        allow_blank=True,
        required=False,
        help_text=f"Such as {example}",
    )


class CommitLinksSerializer(serializers.Serializer):
    commit_url = _template("https://example.org/db/commit/{commit}", "commit")
    commit_range_url = _template("https://example.org/db/compare/{from}...{to}", "from", "to")


def commit_url(project: Project, commit: str) -> str:
    return _filled(project.commit_url, {"commit": commit})


def range_url(project: Project, before: str, after: str) -> str:
    """GitHub, GitLab and Gitea need no template of their own for this."""
    head, found, _ = project.commit_url.partition("/commit/{commit}")
    usual = head + "/compare/{from}...{to}" if found else ""
    return _filled(project.commit_range_url or usual, {"from": before, "to": after})


def _filled(template: str, values: dict[str, str]) -> str:
    if not all(value and ", " not in value for value in values.values()):
        return ""
    fields = rf"\{{({'|'.join(values)})\}}"
    return re.sub(fields, lambda match: quote(values[match[1]], safe=""), template)
