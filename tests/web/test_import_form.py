"""What the import page makes of its form."""

from django.core.files.uploadedfile import SimpleUploadedFile

from runs.web.importing import delivery_from


def test_an_import_is_named_after_what_was_sent(rf):
    sent = [{"text": "a,qps\nx,1"}, {"file": SimpleUploadedFile("night.csv", b"a,qps\nx,1")}]
    names = [delivery_from(rf.post("/", form)).name for form in sent]
    assert names == ["pasted text", "night.csv"]


def test_advice_names_a_control_once(api, client, admin_user):
    client.force_login(admin_user)
    form = {"text": "threads,4.14.0,5.10\n1,100,90\n8,700,650"}
    page = client.post(f"{api.project.get_absolute_url()}import/", form)
    assert page.context["advice"].endswith("a name under “The cells hold the metric”, such as qps.")
