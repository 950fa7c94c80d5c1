"""The identity provider's key, and the two tokens that every call carries."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

KEY_ID = "bench"
AGENT = "support-agent"
SCOPES = "catalog:read products:read services:read orders:read"


class Issuer:
    def __init__(self, url: str) -> None:
        self._url = url
        self._key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        public = RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        self.key_set = {"keys": [public | {"kid": KEY_ID, "use": "sig", "alg": "RS256"}]}
        self._agent = f"Bearer {self._sign(aud='atf-agents', sub=AGENT)}"
        self._sessions: dict[tuple[str, int], dict[str, str]] = {}

    def headers(self, customer: str, session: int = 0) -> dict[str, str]:
        """A session keeps the same tokens for the whole run. Each has a user of its own."""
        if (customer, session) not in self._sessions:
            user = self._sign(
                aud="atf-user-context",
                sub=f"user-{session}",
                sid=f"{customer}-{session}",
                customer_id=customer,
            )
            tokens = {"authorization": self._agent, "x-user-context": user}
            self._sessions[customer, session] = tokens
        return self._sessions[customer, session]

    def _sign(self, **claims: str) -> str:
        now = int(time.time())
        usual = {"iss": self._url, "azp": AGENT, "scope": SCOPES, "iat": now, "exp": now + 3600}
        return jwt.encode(usual | claims, self._key, "RS256", {"kid": KEY_ID})
