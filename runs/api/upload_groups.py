"""Several uploads in one request, each with its own answer."""

import base64
from typing import Any

from django.conf import settings
from django.http import QueryDict
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right
from runs.api import base
from runs.api.body import MOST_PARTS
from runs.api.uploads import PARAMETERS, ReceiptSerializer, delivery_of, receipt_document, too_large
from runs.ingest.delivery import Delivery, parse_labels
from runs.ingest.receive import Receipt
from runs.ingest.several import ingest_each
from runs.models import Project
from runs.problems import Refusal

MOST_UPLOADS = 100
_PARAMETERS = PARAMETERS.keys() - {"dry_run"}


class _Base64(serializers.CharField):
    def run_validation(self, data: Any = "") -> bytes:
        try:
            return base64.b64decode(data, validate=True)
        except (TypeError, ValueError):
            raise serializers.ValidationError("Give the bytes in base64.") from None


class GroupedUploadSerializer(serializers.Serializer):
    query = serializers.CharField(
        default="", allow_blank=True, help_text="As in a single upload's address, less `dry_run`."
    )
    name = serializers.CharField(default="", allow_blank=True, help_text="The file's name.")
    parts = serializers.DictField(
        child=serializers.IntegerField(min_value=0),
        help_text="For `file` and each other part of a single upload, its place in `contents`.",
    )


class UploadGroupSerializer(serializers.Serializer):
    uploads = serializers.ListField(child=GroupedUploadSerializer(), max_length=MOST_UPLOADS)
    contents = serializers.ListField(
        child=_Base64(), max_length=MOST_UPLOADS * MOST_PARTS, help_text="Bytes, in base64."
    )


class UploadAnswerSerializer(serializers.Serializer):
    status = serializers.IntegerField(help_text="The HTTP status that it would have had alone.")
    receipt = ReceiptSerializer(required=False)
    error = base.ErrorSerializer(required=False)


class UploadGroup(base.ProjectView):
    @base.operation(
        "upload_several",
        {200: inline_serializer("UploadAnswers", {"results": UploadAnswerSerializer(many=True)})},
        body=UploadGroupSerializer,
        right=Right.UPLOAD,
    )
    def post(self, request: Request, project: Project) -> Response:
        """Store up to 100 small uploads, in order. One that is refused stops no other."""
        sent = base.validated(request, UploadGroupSerializer)
        deliveries = (_delivery(one, sent["contents"]) for one in sent["uploads"])
        outcomes = ingest_each(project, deliveries, sender=self.visitor.name)
        site = self.site
        return Response({"results": [_answer(outcome, site) for outcome in outcomes]})


def _delivery(upload: dict[str, Any], contents: list[bytes]) -> Delivery | Refusal:
    query, places = QueryDict(upload["query"]), upload["parts"]
    if "file" not in places or len(places) > MOST_PARTS:
        return Refusal("invalid", f"`parts` must have `file`, and at most {MOST_PARTS} in all.")
    if max(places.values()) >= len(contents):
        return Refusal("invalid", "`parts` has a place beyond the end of `contents`.")
    parts = {name.strip()[:200]: contents[place] for name, place in places.items()}
    if sum(map(len, parts.values())) > settings.LIMITS.upload_bytes:
        return too_large()
    try:
        base.refuse_unknown(query, _PARAMETERS, "parameter")
        return delivery_of(query, parse_labels(query.getlist("label")), parts, upload["name"])
    except Refusal as refusal:
        return refusal


def _answer(outcome: Receipt | Refusal, site: str) -> dict[str, Any]:
    if isinstance(outcome, Refusal):
        return {"status": outcome.status, "error": outcome.as_json()}
    return {"status": 201 if outcome.is_new else 200, "receipt": receipt_document(outcome, site)}
