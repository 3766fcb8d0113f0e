from runs.api.body import AlwaysJSON, JSONParser, JSONRenderer  # noqa: F401  # FORWARD
