"""The settings, account and people pages, used through their own forms."""

import re

from django.test import Client

from tests.support.api import Api
from tests.support.forms import form_in

SETTINGS = "/p/lab/settings/"
#: Text that only the form of this action has in its attributes.
_MARKS = {"remove": "remove", "disable": "disable", "revoke": "Revoke: ", "leave": "Leave: "}


def opened(client, action, address=SETTINGS, having=None):
    """Opens the page now, and returns a function that fills in and sends one of its forms later."""
    form = form_in(client.get(address), having or _MARKS.get(action, f"{action}-"))
    path = address.partition("?")[0]
    return lambda **typed: client.post(path, {**form, "action": action, **typed}, follow=True)


def press(client, action, address=SETTINGS, /, **typed):
    return opened(client, action, address)(**typed)


def link_in(response):
    return re.search(r"/welcome/\?key=[\w-]+", response.text)[0]


def personal(client, project, scope):
    """The API with a token that the client's person makes on their account page."""
    api = Api(project)
    api.token = re.search(r"bd_\w+", press(client, "token", "/account/", scope=scope).text)[0]
    api.client = Client(headers={"Authorization": f"Bearer {api.token}"})
    return api
