"""Identifiers that cannot be guessed."""

import secrets

# No characters that look alike, and nothing that a chat program would cut from the end of a link.
_ALPHABET = "abcdefghijkmnpqrstuvwxyz23456789"

KEY_BYTES = 12


def new_public_id() -> str:
    """100 random bits."""
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in secrets.token_bytes(20))


def new_salt() -> str:
    return secrets.token_hex(16)
