"""Tokens for the secured broker."""

import base64
import json
import secrets
import time

USER = "cdc"
SCOPE = "kafka"


def make_token(life_s: float, scope: str = SCOPE) -> str:
    """An unsigned JWT, whose expiry and scope the broker checks."""
    claims = {"jti": secrets.token_hex(), "sub": USER, "scope": scope, "exp": time.time() + life_s}
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()) for part in ({"alg": "none"}, claims)]
    return ".".join(part.decode().rstrip("=") for part in parts) + "."
