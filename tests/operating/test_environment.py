"""Reading settings from environment variables."""

import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from runs.limits import Limits
from tests.support.shared import ROOT


@pytest.fixture
def settings_with(monkeypatch):
    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(ROOT / "benchdash" / "settings.py")

    return read


def test_a_secret_key_may_start_with_a_dollar_sign(settings_with):
    assert settings_with(BENCHDASH_SECRET_KEY="$HOME")["SECRET_KEY"] == "$HOME"


def test_a_blank_variable_is_unset_and_a_rate_can_be_switched_off(settings_with):
    limits = settings_with(
        BENCHDASH_MAX_CELLS=" ",
        BENCHDASH_MAX_JSON_DEPTH=" 7 ",
        BENCHDASH_MAX_REQUESTS_PER_MINUTE="Off",
    )["LIMITS"]

    assert limits == Limits(json_depth=7, requests_per_minute=None)


@pytest.mark.parametrize(
    "name, value, remedy",
    [
        ("BENCHDASH_MAX_CELLS", "off", "a whole number from 1 up, such as 20000, not 'off'"),
        ("BENCHDASH_MAX_CELLS", "1.5", "a whole number"),
        ("BENCHDASH_MAX_REQUESTS_PER_MINUTE", "0", "For no limit, set it to off"),
        ("BENCHDASH_DEBUG", "ture", "must be one of"),
        ("BENCHDASH_TRUSTED_PROXIES", "nginx", "such as 10.0.0.0/8"),
        ("DATABASE_URL", "$UNEXPANDED", "must look like postgres://"),
    ],
)
def test_a_mistaken_value_is_refused_with_the_remedy(settings_with, name, value, remedy):
    with pytest.raises(ImproperlyConfigured, match=f"{name} .*{remedy}"):
        settings_with(**{name: value})
