from dataclasses import asdict

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.access.rights import Right, Visitor, project_for, upload_for
from runs.api import base, documents
from runs.api.form import delivery_from
from runs.api.json import json_body
from runs.hostfacts import read_snapshot
from runs.ingest import ingest
from runs.ingest.delivery import OPTIONS
from runs.ingest.undo import undo_upload
from runs.jsontext import storable
from runs.problems import NotFound

_PARAMETERS = {
    "label": "KEY=VALUE, given to every run. Repeat it for each.",
    "name": "The file's name or relative path.",
    "dry_run": "1 shows what would be stored, and stores nothing.",
    **OPTIONS,
}
_FLAGS, _REPEATED = ("dry_run", "tables"), ("label", "metric", "column", "sheet")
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


class Uploads(APIView):
    @extend_schema(
        operation_id="upload",
        parameters=[
            OpenApiParameter(
                name, bool if name in _FLAGS else str, description=text, many=name in _REPEATED
            )
            for name, text in _PARAMETERS.items()
        ],
        request={"application/octet-stream": _BINARY, "multipart/form-data": _FORM},
        responses={
            201: documents.ReceiptSerializer,
            200: documents.ReceiptSerializer,
            **base.ERRORS,
        },
    )
    def post(self, request: Request, project: str) -> Response:
        """Store a log, a table or an archive. The reply is 200 if nothing in it was new."""
        visitor = Visitor.of(request)
        found = project_for(visitor, project, Right.UPLOAD)
        base.check_query(request, *_PARAMETERS)
        dry_run = base.flag(request, "dry_run")
        receipt = ingest(found, delivery_from(request), sender=visitor.name, dry_run=dry_run)
        status = 201 if receipt.is_new and not dry_run else 200
        return Response(documents.receipt_document(receipt, base.site_url(request)), status)

    @extend_schema(
        operation_id="list_uploads",
        parameters=base.PAGING,
        responses={200: base.page_of_schema(documents.UploadSerializer), **base.ERRORS},
    )
    def get(self, request: Request, project: str) -> Response:
        """A project's uploads, newest first."""
        found = project_for(Visitor.of(request), project)
        base.check_query(request, "limit", "cursor")
        uploads, cursor = base.newest_rows(request, found.uploads.select_related("replaced_by"))
        results = [documents.upload_document(one, base.site_url(request)) for one in uploads]
        return Response(base.page_document(request, results, cursor))


class OneUpload(APIView):
    @extend_schema(
        operation_id="get_upload", responses={200: documents.UploadSerializer, **base.ERRORS}
    )
    def get(self, request: Request, id: str) -> Response:
        """What was received, and what became of it."""
        base.check_query(request)
        upload = upload_for(Visitor.of(request), id)
        return Response(documents.upload_document(upload, base.site_url(request)))

    @extend_schema(
        operation_id="delete_upload",
        parameters=[
            OpenApiParameter("dry_run", bool, description="1 counts the runs, and deletes nothing.")
        ],
        responses={
            204: None,
            200: inline_serializer(
                "UploadDeletion",
                {name: serializers.IntegerField(help_text=text) for name, text in _UNDONE.items()},
            ),
            **base.ERRORS,
        },
    )
    def delete(self, request: Request, id: str) -> Response:
        """Delete an upload and its raw bytes, and undo what it did to the project's runs."""
        base.check_query(request, "dry_run")
        visitor, dry_run = Visitor.of(request), base.flag(request, "dry_run")
        undone = undo_upload(upload_for(visitor, id, Right.EDIT), visitor.name, dry_run=dry_run)
        if not dry_run:
            return Response(status=204)
        return Response({f"{name}_count": count for name, count in asdict(undone).items()})


class RawUpload(APIView):
    @extend_schema(
        operation_id="get_raw_upload",
        parameters=[OpenApiParameter("part", str, description="`file` unless given.")],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY, **base.ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """The bytes as they were received, less any passwords."""
        upload = upload_for(Visitor.of(request), id)
        base.check_query(request, "part")
        name = storable(request.query_params.get("part", "file"))
        part = upload.parts.filter(name=name).select_related("blob").first()
        if not part:
            raise NotFound("part of this upload")
        file_name = upload.name.rpartition("/")[2] if name == "file" else name
        return base.download(part.blob.content, file_name or upload.public_id)


class Facts(APIView):
    @extend_schema(
        operation_id="read_snapshot",
        request={"application/json": OpenApiTypes.OBJECT},
        responses={
            200: inline_serializer(
                "Facts",
                {
                    "facts": serializers.DictField(child=serializers.CharField()),
                    "evidence": serializers.DictField(child=serializers.CharField()),
                },
            ),
            **base.ERRORS,
        },
    )
    def post(self, request: Request, project: str) -> Response:
        """The facts that a snapshot gives, with the evidence for each. Nothing is stored."""
        base.check_query(request)
        project_for(Visitor.of(request), project, Right.READ | Right.UPLOAD)
        facts = read_snapshot(json_body(request)).facts
        return Response(
            {
                "facts": {key: fact.value for key, fact in facts.items()},
                "evidence": {key: fact.evidence for key, fact in facts.items()},
            }
        )
