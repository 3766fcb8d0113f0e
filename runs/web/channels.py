"""The administrators' page of notification channels."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.forms import BaseForm
from django.http import HttpResponse

from runs.models.notification import validate_channel_name
from runs.notification import channels
from runs.web.forms_page import AdministratorsPage


class ChannelForm(forms.Form):
    name = forms.CharField(
        validators=[validate_channel_name],
        widget=forms.TextInput({"placeholder": "team", "autocapitalize": "none"}),
    )
    url = forms.CharField(
        label="URL",
        widget=forms.PasswordInput({"placeholder": "json://HOST/PATH", "autocomplete": "off"}),
    )


class Channels(AdministratorsPage):
    template = "access/channels.html"
    manages = "channels"

    def context(self) -> dict[str, Any]:
        return {"channels": channels.listed()}

    def forms(self) -> dict[str, Callable[..., BaseForm]]:
        return {"add": ChannelForm}

    def on_add(self) -> HttpResponse:
        given = self.valid().cleaned_data
        outcome = "is added" if channels.define(**given) else "has its new URL"
        return self.done("channels", f"{given['name']} {outcome}. Send a test to check it.")

    def on_test(self) -> HttpResponse:
        channel = channels.named(self.posted("channel"))
        channels.send_test(channel)
        return self.done("channels", f"A test message was sent to {channel}.")

    def on_remove(self) -> HttpResponse:
        channel = channels.named(self.posted("channel"))
        channel.delete()
        return self.done("channels", f"{channel} is removed.")
