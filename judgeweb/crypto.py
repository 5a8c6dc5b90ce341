"""Encryption for the secrets that we must read back: provider keys and webhook secrets."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac

from judgeweb.errors import Conflict


def encrypt(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _fernet().decrypt(token).decode()
    except InvalidToken:
        raise Conflict("A stored secret was encrypted with another secret key. Enter it again.") from None


def _fernet() -> Fernet:
    key = salted_hmac("judgeweb.crypto", "secrets", secret=settings.SECRET_KEY, algorithm="sha256")
    return Fernet(urlsafe_b64encode(key.digest()))
