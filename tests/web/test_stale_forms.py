import pytest
from django import forms
from django.http import QueryDict

from runs.models import Comparison
from runs.web import editing
from tests.support.forms import form_in, strict

NOTES = "First <b>line</b>\n\nSecond line"


@pytest.fixture
def opened(api):
    """An editor, a comparison, and the form for its title as it was before anyone changed it."""
    api.upload("build,qps\nold,100\nnew,90\n", name="a.csv")
    id = api.compare(by=["build"], title="Old", notes=NOTES)["id"]
    editor = strict("editor", api.project)
    return editor, f"comparisons/{id}/", form_in(editor.get(f"/c/{id}"), "/describe/")


def stored():
    return Comparison.objects.values_list("title", "notes").get()


def test_a_stale_form_saves_only_what_its_user_changed(api, opened):
    editor, path, form = opened
    api.patch(path, {"notes": "Newer"})
    assert editor.post(form.action, {**form, "title": "Mine"}).status_code == 303
    assert stored() == ("Mine", "Newer")


def test_the_same_change_by_two_people_is_no_conflict(api, opened):
    editor, path, form = opened
    api.patch(path, {"title": "Same"})
    assert editor.post(form.action, {**form, "title": "Same"}).status_code == 303
    assert stored() == ("Same", NOTES)


@pytest.mark.parametrize(("button", "notes"), [("Save mine", "<i>\nb"), ("Keep theirs", "Newer")])
def test_a_conflict_saves_nothing_until_its_user_chooses(api, opened, button, notes):
    editor, path, form = opened
    api.patch(path, {"notes": "Newer"})
    reply = editor.post(form.action, {**form, "title": "Mine", "notes": "<i>\r\nb"})
    assert reply.status_code == 409 and stored() == ("Old", "Newer")
    assert "Newer" in reply.text and "&lt;i&gt;" in reply.text and "<i>" not in reply.text
    again = form_in(reply, "conflict")
    assert editor.post(again.action, {**again, **again.buttons[button]}).status_code == 303
    assert stored() == ("Mine", notes)


def test_a_django_form_gives_the_cleaned_values_that_its_user_changed():
    class Settings(forms.Form):
        public = forms.BooleanField(required=False)
        days = forms.IntegerField(label="Kept for")

    data = QueryDict("public=on&days=7", mutable=True)
    data[editing.FIELD] = editing.digests_of_form(Settings(initial={"public": True, "days": 3}))
    form = Settings(data, initial={"public": False, "days": 3})
    assert form.is_valid() and editing.changed_in(form) == {"days": 7}
    with pytest.raises(editing.EditConflict) as raised:
        editing.changed_in(Settings(data, initial={"public": True, "days": 5}))
    assert raised.value.clashes == [editing.FieldConflict("Kept for", "5", "7")]
