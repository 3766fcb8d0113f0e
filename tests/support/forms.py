"""Forms as a browser without scripts sends them, with CSRF checks on."""

from html.parser import HTMLParser

from tests.support.people import signed_in


def strict(name, project=None):
    """`signed_in`, but a POST needs the token of a page."""
    client = signed_in(name, project)
    client.handler.enforce_csrf_checks = True
    return client


def form_in(response, having):
    """The inputs and text areas of the first form that has `having` in an attribute's value, its
    own or a control's. `buttons` maps each button's text to the field that it adds."""
    parser = _Forms()
    parser.feed(response.text)
    return next(form for form in parser.forms if any(having in text for text in form.attributes))


class Form(dict):
    def __init__(self, action):
        self.action, self.attributes, self.buttons = action, [], {}


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.open = [Form("")], None

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "form":
            self.forms.append(Form(given.get("action", "")))
        form, name = self.forms[-1], given.get("name")
        if tag in ("form", "input", "textarea", "button"):
            form.attributes += [value or "" for value in given.values()]
        is_off = given.get("type") in ("radio", "checkbox") and "checked" not in given
        if tag in ("input", "textarea") and name and not is_off:
            form[name] = given.get("value", "")
        self.open = (tag, name, given.get("value", ""))

    def handle_data(self, data):
        match self.open:
            case ("textarea", name, _):
                self.forms[-1][name] = data.removeprefix("\n").replace("\n", "\r\n")
            case ("button", name, value):
                self.forms[-1].buttons[data] = {name: value} if name else {}

    def handle_endtag(self, tag):
        self.open = None
