from runs.web.sign_in import locked_out  # noqa: F401  # FORWARD
