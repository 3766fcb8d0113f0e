"""Uploads: storing, listing, downloading and deleting them."""

from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.http import HttpResponse, QueryDict
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import (
    OpenApiParameter,
    inline_serializer,
)
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right
from runs.api import base
from runs.api.base import WarningSerializer, operation
from runs.api.body import json_body, upload_parts
from runs.api.runs import PreviewedRunSerializer, run_fields, text_map
from runs.hostfacts import read_snapshot
from runs.ingest import Delivery, Receipt, ingest
from runs.ingest.captures import json_object
from runs.ingest.delivery import OPTIONS, parse_labels
from runs.ingest.drafts import Draft
from runs.ingest.undo import undo_upload
from runs.jsontext import storable
from runs.models import Project, Upload
from runs.problems import LimitExceeded, NotFound

#: How many runs the reply to a dry run lists.
PREVIEW = 1000
PARAMETERS = {
    "label": "KEY=VALUE, given to every run. Repeat it for each.",
    "name": "The file's name or relative path.",
    "dry_run": "1 shows what would be stored, and stores nothing.",
    "profiled": "Marks an agent's profiled run, so that a server that knows none refuses it.",
    **OPTIONS,
}
_FLAGS, _REPEATED = (
    ("dry_run", "profiled", "tables"),
    ("label", "metric", "column", "sheet", "pattern", "labels_from"),
)
_BINARY = {"type": "string", "format": "binary"}
_FORM = {
    "type": "object",
    "properties": dict.fromkeys(
        ("file", "meta", "snapshot", "client_snapshot", "db", "samples"), _BINARY
    ),
    "required": ["file"],
}
_UNDONE = {
    "deleted_count": "Runs that no other upload holds.",
    "changed_count": "Runs that move to another upload, or lose what this one added to them.",
    "restored_count": "Runs that come back, because this upload had replaced theirs.",
}


class FileSerializer(serializers.Serializer):
    path = serializers.CharField(allow_blank=True)
    outcome = serializers.ChoiceField(["read", "no-runs", "skipped", "refused"])
    format = serializers.CharField(allow_blank=True)
    run_count = serializers.IntegerField()
    reason = serializers.CharField(allow_blank=True)


class ColumnSerializer(serializers.Serializer):
    header = serializers.CharField(allow_blank=True)
    role = serializers.CharField()
    name = serializers.CharField(allow_blank=True)
    examples = serializers.ListField(child=serializers.CharField(allow_blank=True))


class _OutcomeSerializer(serializers.Serializer):
    id = serializers.CharField(allow_null=True)
    url = serializers.CharField(allow_null=True)
    format = serializers.CharField()
    run_count = serializers.IntegerField(help_text="Runs that it added or completed.")
    duplicate_count = serializers.IntegerField(help_text="Runs that were there already.")
    warnings = WarningSerializer(many=True)
    files = FileSerializer(many=True, help_text="What became of each file of an archive.")


class ReceiptSerializer(_OutcomeSerializer):
    columns = ColumnSerializer(many=True, help_text="How a table's columns were understood.")
    runs = PreviewedRunSerializer(
        many=True, required=False, help_text=f"In a dry run, the first {PREVIEW} runs."
    )


class UploadSerializer(_OutcomeSerializer):
    name = serializers.CharField(allow_blank=True)
    size = serializers.IntegerField()
    labels = text_map()
    meta = serializers.DictField()
    sender = serializers.CharField(allow_blank=True)
    received_at = serializers.DateTimeField()
    replaced_by = serializers.CharField(allow_null=True)


def receipt_document(receipt: Receipt, site: str) -> dict[str, Any]:
    upload, reading = receipt.upload, receipt.reading
    document = {
        "id": upload and upload.public_id,
        "url": upload and site + upload.get_absolute_url(),
        "format": reading.format,
        "run_count": receipt.run_count,
        "duplicate_count": receipt.duplicate_count,
        "warnings": [warning.as_json() for warning in receipt.warnings],
        "files": storable([asdict(file) for file in reading.files]),
        "columns": [asdict(column) for column in reading.columns],
    }
    if not upload:
        document["runs"] = [_previewed(draft) for draft in receipt.drafts[:PREVIEW]]
    return document


def upload_document(upload: Upload, site: str) -> dict[str, Any]:
    plain = ("name", "format", "size", "labels", "meta", "sender", "received_at", "run_count")
    return {
        "id": upload.public_id,
        "url": site + upload.get_absolute_url(),
        **{
            name: getattr(upload, name) for name in (*plain, "duplicate_count", "warnings", "files")
        },
        "replaced_by": upload.replaced_by and upload.replaced_by.public_id,
    }


def _previewed(draft: Draft) -> dict[str, Any]:
    return {
        "status": draft.status,
        "started_at": draft.started_at,
        **run_fields(*draft.fields),
        "dimensions": storable(draft.dimensions),
        "metrics": draft.metrics,
        "n": draft.n,
        "sd": draft.sd,
        "interval_count": draft.interval_count,
        "warnings": draft.warnings,
    }


def delivery_from(request: Request) -> Delivery:
    query, limits = request.query_params, settings.LIMITS
    labels = parse_labels(query.getlist("label"))
    parts, name = upload_parts(request._request, limits.upload_bytes, too_large())
    return delivery_of(query, labels, parts, name)


def delivery_of(
    query: QueryDict, labels: dict[str, str], parts: dict[str, bytes], name: str
) -> Delivery:
    meta = json_object(parts.pop("meta"), "meta", settings.LIMITS) if "meta" in parts else {}
    return Delivery(
        content=parts.pop("file"),
        name=query.get("name") or name,
        labels=labels,
        options={option: query.getlist(option) for option in OPTIONS},
        meta=meta,
        parts=parts,
    )


def too_large() -> LimitExceeded:
    return LimitExceeded("upload_bytes", settings.LIMITS.upload_bytes, "The upload's size in bytes")


class Uploads(base.ProjectView):
    @operation(
        "upload",
        {201: ReceiptSerializer, 200: ReceiptSerializer},
        [
            OpenApiParameter(
                name, bool if name in _FLAGS else str, description=text, many=name in _REPEATED
            )
            for name, text in PARAMETERS.items()
        ],
        body={"application/octet-stream": _BINARY, "multipart/form-data": _FORM},
        right=Right.UPLOAD,
    )
    def post(self, request: Request, project: Project) -> Response:
        """Store a log, a table or an archive. The reply is 200 if nothing in it was new."""
        dry_run = base.flag(request, "dry_run")
        receipt = ingest(project, delivery_from(request), sender=self.visitor.name, dry_run=dry_run)
        status = 201 if receipt.is_new and not dry_run else 200
        return Response(receipt_document(receipt, self.site), status)

    @operation("list_uploads", {200: base.page_of_schema(UploadSerializer)}, base.PAGING)
    def get(self, request: Request, project: Project) -> Response:
        """A project's uploads, newest first."""
        return self.newest(project.uploads.select_related("replaced_by"), upload_document)


class OneUpload(base.UploadView):
    @operation("get_upload", {200: UploadSerializer}, query_first=True)
    def get(self, request: Request, upload: Upload) -> Response:
        """What was received, and what became of it."""
        return Response(upload_document(upload, self.site))

    @operation(
        "delete_upload",
        {
            204: None,
            200: inline_serializer(
                "UploadDeletion",
                {name: serializers.IntegerField(help_text=text) for name, text in _UNDONE.items()},
            ),
        },
        [OpenApiParameter("dry_run", bool, description="1 counts the runs, and deletes nothing.")],
        right=Right.EDIT,
        query_first=True,
    )
    def delete(self, request: Request, upload: Upload) -> Response:
        """Delete an upload and its raw bytes, and undo what it did to the project's runs."""
        dry_run = base.flag(request, "dry_run")
        undone = undo_upload(upload, self.visitor.name, dry_run=dry_run)
        if not dry_run:
            return Response(status=204)
        return Response({f"{name}_count": count for name, count in asdict(undone).items()})


class RawUpload(base.UploadView):
    @operation(
        "get_raw_upload",
        {(200, "application/octet-stream"): OpenApiTypes.BINARY},
        [OpenApiParameter("part", str, description="`file` unless given.")],
    )
    def get(self, request: Request, upload: Upload) -> HttpResponse:
        """The bytes as they were received, less any passwords."""
        name = storable(request.query_params.get("part", "file"))
        part = upload.parts.filter(name=name).select_related("blob").first()
        if not part:
            raise NotFound("part of this upload")
        file_name = upload.name.rpartition("/")[2] if name == "file" else name
        return _download(part.blob.content, file_name or upload.public_id)


class Facts(base.ProjectView):
    @operation(
        "read_snapshot",
        {
            200: inline_serializer(
                "Facts",
                {
                    "facts": text_map(),
                    "evidence": text_map(),
                },
            )
        },
        body={"application/json": OpenApiTypes.OBJECT},
        right=Right.READ | Right.UPLOAD,
        query_first=True,
    )
    def post(self, request: Request, project: Project) -> Response:
        """The facts that a snapshot gives, with the evidence for each. Nothing is stored."""
        facts = read_snapshot(json_body(request)).facts
        return Response(
            {
                "facts": {key: fact.value for key, fact in facts.items()},
                "evidence": {key: fact.evidence for key, fact in facts.items()},
            }
        )


def _download(content: bytes, name: str) -> HttpResponse:
    """Someone's bytes, which a browser must save and never show."""
    printable = "".join(letter if letter.isprintable() else "_" for letter in name)
    headers = {"Content-Disposition": content_disposition_header(True, printable) or "attachment"}
    return HttpResponse(content, content_type="application/octet-stream", headers=headers)
