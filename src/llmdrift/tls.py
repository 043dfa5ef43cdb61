"""Which certificates are trusted, and what to say about one that is not."""

import os
import ssl
from functools import cache


def ssl_context() -> ssl.SSLContext:
    """The system's certificate store, unless SSL_CERT_FILE or SSL_CERT_DIR names another."""
    return _context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


def certificate_problem(error: BaseException | None) -> str | None:
    """The cause and the fix, if `error` came from a certificate that could not be verified."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if not error:
        return None
    cause = getattr(error, "certificate_error", error)  # aiohttp wraps it
    reason = getattr(cause, "verify_message", None) or cause
    return (
        f"Its TLS certificate could not be verified: {str(reason).rstrip('.')}. If a private "
        "authority or a proxy signed it, add that authority to the system's certificate store, "
        "or name its PEM file in SSL_CERT_FILE."
    )


@cache
def _context(file: str | None, folder: str | None) -> ssl.SSLContext:
    if file or folder:
        return ssl.create_default_context()  # OpenSSL reads both variables
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
