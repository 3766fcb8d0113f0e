"""The API through Django's test client, as one token of one project."""

import json
from base64 import b64encode
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from runs.access.tokens import issue_token
from runs.models import Project


class Api:
    """Paths are relative to /api/v1/, with `~/` for the project's own."""

    def __init__(self, project, scope="full"):
        if isinstance(project, str):
            project, _ = Project.objects.get_or_create(slug=project)
        self.project = project
        self.token = issue_token(project, scope)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def address(self, path, query=None):
        path = path.replace("~/", f"projects/{self.project.slug}/", 1)
        return f"/api/v1/{path}" + (f"?{urlencode(query, doseq=True)}" if query else "")

    def get(self, path, **query):
        return self.client.get(self.address(path, query))

    def post(self, path, body=None):
        return self.client.post(self.address(path), json.dumps(body or {}), "application/json")

    def patch(self, path, body):
        return self.client.patch(self.address(path), json.dumps(body), "application/json")

    def delete(self, path):
        return self.client.delete(self.address(path))

    def send(self, content, *labels, **query):
        """The response to uploading text, bytes or a Path as the body, the way curl does."""
        address = self.address("~/uploads/", {"label": labels, **query})
        return self.client.post(address, _bytes(content), "application/x-www-form-urlencoded")

    def send_form(self, content, **parts):
        """The response to a multipart upload, the way the agent sends one."""
        files = {
            name: SimpleUploadedFile(name, _bytes(part))
            for name, part in {"file": content, **parts}.items()
        }
        return self.client.post(self.address("~/uploads/"), files)

    def send_group(self, *uploads):
        """The answers to several uploads in one request. Each is its parts, and maybe a `query`."""
        listed, contents = [], []
        for upload in uploads:
            parts = {name: part for name, part in upload.items() if name != "query"}
            places = {name: len(contents) + place for place, name in enumerate(parts)}
            contents += [b64encode(_bytes(part)).decode() for part in parts.values()]
            listed.append({"query": upload.get("query", ""), "name": "file", "parts": places})
        body = {"uploads": listed, "contents": contents}
        return accepted(self.post("~/uploads/several/", body))["results"]

    def upload(self, content, *labels, **query):
        """The reply to an upload that must be accepted."""
        return accepted(self.send(content, *labels, **query))

    def runs(self, *filters, **query):
        return accepted(self.get("~/runs/", filter=filters, **{"limit": 10_000, **query}))[
            "results"
        ]

    def compare(self, **spec):
        return accepted(self.post("~/comparisons/", spec))


def accepted(response):
    assert response.status_code in (200, 201), response.content
    return response.json()


def refused(response, status=400):
    """The error in a response that must have this status."""
    assert response.status_code == status, response.content
    error = response.json()
    assert error["code"] and error["message"]
    return error


def _bytes(content):
    if isinstance(content, dict):
        content = json.dumps(content)
    if hasattr(content, "read_bytes"):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content
