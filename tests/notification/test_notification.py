import logging
from datetime import timedelta
from io import StringIO

import pytest
from apprise import Apprise
from django.core.management import CommandError, call_command
from django.db import transaction
from django.utils import timezone

from runs.models import Channel, Message, Project
from runs.notification import channels, transport
from runs.notification.outbox import GIVE_UP_AFTER, SENDING, notify
from tests.notification.receivers import mail_server, webhook
from tests.support.people import signed_in

MARKUP = "<b>x</b> <!channel> <http://a|b> *y* & @everyone"


@pytest.fixture
def project(db, monkeypatch):
    monkeypatch.setattr(SENDING, "queue", lambda pk: SENDING.work_on(pk) or True)
    return Project.objects.create(slug="lab")


@pytest.fixture
def hook(project):
    with webhook() as hook:
        use(project, "team", hook.url)
        yield hook


@pytest.fixture
def log(caplog):
    """All that reaches the root logger, where the server's own handler is."""
    caplog.set_level(logging.DEBUG)
    logging.root.addHandler(handler := logging.StreamHandler(StringIO()))
    yield handler.stream
    logging.root.removeHandler(handler)


def use(project, name, url):
    channels.define(name, url)
    channels.pick(project, [name])


def tell(project, key="one", names=("team",), title="Slower", text="By 8%"):
    notify(project, names, key, title=title, text=text, link="http://lab/a/1")


def send_due():
    """As if Redis had lost every message, and the maintenance thread came round."""
    Message.objects.update(queued_at=None)
    SENDING.recover()


def end_pauses():
    Message.objects.update(due_at=timezone.now())
    Channel.objects.update(paused_until=timezone.now())


def command(*words):
    call_command("channel", *words, stdout=(out := StringIO()))
    return out.getvalue()


def test_a_key_is_sent_once_and_only_if_its_transaction_commits(project, hook):
    with transaction.atomic():
        tell(project, "rolled back")
        transaction.set_rollback(True)
    for _ in range(2):
        tell(project, text=MARKUP)
        send_due()
    sent = [(one["title"], one["message"]) for one in hook.received]
    assert sent == [("Slower", f"{MARKUP}\n\nhttp://lab/a/1")]


def test_a_failing_channel_backs_off_holds_up_no_other_and_catches_up(project, hook, log):
    hook.status = 500
    with webhook() as other:
        use(project, "other", other.url)
        for key in "abc":
            tell(project, key, ["team", "other"], title=key)
        send_due()
        send_due()
    assert [one["title"] for one in other.received] == ["a", "b", "c"]
    assert Channel.objects.get(name="team").failures_in_a_row == 1
    shown = [
        command("list"),
        signed_in("admin").get("/channels/").text,
        signed_in("owner", project).get("/p/lab/settings/").text,
    ]
    assert all("error=500" in text and "3 waiting" in text for text in shown)
    logged = log.getvalue()
    assert not any(word in text for text in [*shown, logged] for word in ("hunter2", "s3cret"))
    hook.status = 200
    end_pauses()
    send_due()
    assert sorted(one["title"] for one in hook.received) == ["a", "b", "c"]
    assert Channel.objects.get(name="team").last_error == ""


def test_a_message_is_given_up_after_days_of_failure(project, hook):
    hook.status = 500
    tell(project)
    Message.objects.update(created_at=timezone.now() - GIVE_UP_AFTER - timedelta(hours=1))
    send_due()
    assert "1 never delivered" in signed_in("admin").get("/channels/").text


def test_mail_is_plain_text_and_a_title_adds_no_header(project):
    with mail_server() as server:
        use(project, "team", server.url)
        tell(project, title="Größe\r\nBcc: x@example.org", text=MARKUP)
        send_due()
    [mail] = server.received
    assert (mail["Subject"], mail["Bcc"]) == ("Größe Bcc: x@example.org", None)
    assert mail.get_content_type() == "text/plain"
    assert MARKUP in mail.get_content()


def test_slack_gets_no_markup_and_no_mention(hook, monkeypatch):
    service = type(Apprise.instantiate("slack://T1/B1/C1"))
    monkeypatch.setattr(service, "webhook_url", f"http://127.0.0.1:{hook.port}")
    assert transport.send("slack://T1/B1/C1", MARKUP, MARKUP) == ""
    [sent] = hook.received
    assert sent["mrkdwn"] is False
    for text in (sent["attachments"][0]["title"], sent["attachments"][0]["text"]):
        assert "&lt;!channel&gt;" in text and "<" not in text and "@everyone" not in text


def test_an_error_holds_no_part_of_the_url():
    said = "Could not reach Token9 as robot with p@ss at /hook/abc."
    masked = transport.without_parts_of("json://robot:p%40ss@token9/hook/abc", said)
    assert masked == "Could not reach *** as *** with *** at /***/***."


def test_the_command_adds_tests_and_removes_a_channel(project, hook):
    assert "is added" in command("add", "second", hook.url)
    assert "new URL" in command("add", "second", hook.url)
    command("test", "second")
    assert [one["title"] for one in hook.received] == ["A test from benchdash"]
    command("remove", "second")
    with pytest.raises(CommandError, match="no such channel"):
        command("test", "second")
    with pytest.raises(CommandError, match="does not accept") as refused:
        command("add", "second", "nothing://hunter2")
    assert "hunter2" not in str(refused.value)


def test_administrators_define_channels_and_owners_pick_them(project, hook):
    owner, admin = signed_in("owner", project), signed_in("admin")
    added = {"action": "add", "name": "second", "url": hook.url}
    assert owner.post("/channels/", added).status_code == 403
    assert "hunter2" not in admin.post("/channels/", {**added, "name": "no good"}).text
    admin.post("/channels/", added)
    admin.post("/channels/", {"action": "test", "channel": "second"})
    assert len(hook.received) == 1
    tell(project, names=["second"])
    assert not Message.objects.exists()
    for chosen, told in (("all", ["second"]), ("alerts", []), ("none", [])):
        owner.post("/p/lab/settings/", {"action": "channel", "channel": "second", "use": chosen})
        assert channels.picked(project, for_experiments=True) == told
    assert channels.picked(project) == ["team"]
